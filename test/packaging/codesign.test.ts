import { expect, test } from "bun:test";
import { linkSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeWith } from "../support/programs.ts";
import { IDENTITIES, MACH_O, StandInMac, writeBundle } from "./stand-in-mac.ts";
import { output, ROOT, readPlist } from "./support.ts";

const SCRIPT = "codesign-mac-app.sh";
const { selfSigned, development, distribution, developerId } = IDENTITIES;
const JIT = ["cs.allow-jit", "cs.allow-unsigned-executable-memory"];
const PERSONAL = ["addressbook", "calendars", "photos-library"].map((name) => `personal-information.${name}`);
const APP = [...JIT, ...PERSONAL, "automation.apple-events", "device.audio-input", "device.camera"];

const granting = (names) => Object.fromEntries(names.map((name) => [`com.apple.security.${name}`, true]));

function macWithBundle(identities = [developerId]) {
  const mac = new StandInMac({ identities });
  writeBundle(mac.app);
  return mac;
}

describeWith(["python3", "openssl"], SCRIPT, () => {
  test("signs from the inside out, with stable identifiers and each binary's own entitlements", async () => {
    await using mac = macWithBundle();
    const library = join(mac.app, "Contents/Frameworks/extra.dylib");
    mkdirSync(join(library, ".."));
    writeFileSync(library, MACH_O);
    expect(await mac.run(SCRIPT)).toMatchObject({ exitCode: 0, stderr: "" });

    const common = ["--force", "--options", "runtime", "--timestamp", "--sign", developerId.hash, "--identifier"];
    const entitled = ["--entitlements", expect.any(String)];
    expect(mac.signings()).toHaveLength(3);
    expect(mac.signings()).toContainEqual([...common, "ai.openclaw.mac.extra.dylib", library]);
    const cli = join(mac.app, "Contents/MacOS/openclaw-mac");
    expect(mac.signings()).toContainEqual([...common, "ai.openclaw.mac.cli", ...entitled, cli]);
    expect(mac.signings().at(-1)).toEqual([...common, "ai.openclaw.mac", ...entitled, mac.app]);
    expect(await readPlist(join(mac.state, "entitlements-openclaw-mac"))).toEqual(granting(JIT));
    expect(await readPlist(join(mac.state, "entitlements-OpenClaw.app"))).toEqual(granting(APP));
  });

  test("DISABLE_LIBRARY_VALIDATION adds that one entitlement", async () => {
    await using mac = macWithBundle();
    await mac.run(SCRIPT, ["--", `${mac.app}/`], { DISABLE_LIBRARY_VALIDATION: "1" });
    const entitlements = await readPlist(join(mac.state, "entitlements-OpenClaw.app"));
    expect(entitlements).toEqual(granting([...APP, "cs.disable-library-validation"]));
  });

  test("HARDENED_RUNTIME hardens both binaries of an ad hoc app", async () => {
    await using mac = macWithBundle();
    await mac.run(SCRIPT, [], { SIGN_IDENTITY: "-", HARDENED_RUNTIME: "1" });
    const hardened = expect.stringContaining("--sign - --options runtime");
    expect(mac.signings().map((args) => args.join(" "))).toEqual([hardened, hardened]);
  });

  test.each([1, 2, 3, 4])("takes the best of %d identities", async (count) => {
    const identities = [selfSigned, development, distribution, developerId].slice(0, count);
    await using mac = macWithBundle(identities);
    await mac.run(SCRIPT);
    expect(mac.signers()).toEqual([identities.at(-1).hash]);
  });

  test.each([
    [{ SIGN_IDENTITY: development.name }, "--timestamp=none"],
    [{ SIGN_IDENTITY: developerId.hash.toLowerCase() }, "--timestamp"],
    [{ SIGN_IDENTITY: developerId.name, CODESIGN_TIMESTAMP: "off" }, "--timestamp=none"],
    [{ SIGN_IDENTITY: selfSigned.name, CODESIGN_TIMESTAMP: "On" }, "--timestamp"],
    [{ SIGN_IDENTITY: "-", CODESIGN_TIMESTAMP: "on" }, "--timestamp=none"],
  ])("keeps the identity in %j, with %s", async (env, timestamp) => {
    await using mac = macWithBundle(Object.values(IDENTITIES));
    await mac.run(SCRIPT, [], env);
    expect(mac.signers()).toEqual([env.SIGN_IDENTITY]);
    expect(mac.signings()[0]).toContain(timestamp);
  });

  test("with no identity it signs only when ad hoc is allowed, and then warns", async () => {
    await using mac = macWithBundle([]);
    expect(await mac.run(SCRIPT)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("no signing identity"),
    });
    expect(mac.signings()).toEqual([]);
    mac.set("signature", "Format=Mach-O thin (arm64)\nTeamIdentifier=not set\n");
    const allowed = await mac.run(SCRIPT, [], { ALLOW_ADHOC_SIGNING: "1" });
    expect(allowed).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("forget this app's permissions") });
    expect(mac.signers()).toEqual(["-"]);
    expect(mac.signings().flat()).not.toContain("runtime");
  });

  test.each([
    ["Format=Mach-O thin (arm64)\nTeamIdentifier=OTHER\n", "openclaw-mac has Team ID OTHER", 0],
    ["Format=Mach-O thin (arm64)\n", "openclaw-mac has Team ID (missing)", 0],
    ["Format=generic\nTeamIdentifier=TEAM000001\n", "openclaw-mac has no native signature", 1],
  ])("the audit refuses %j", async (signature, problem, exitCodeWhenSkipped) => {
    await using mac = macWithBundle();
    mac.set("signature-openclaw-mac", signature);
    expect(await mac.run(SCRIPT)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(problem) });
    expect((await mac.run(SCRIPT, [], { SKIP_TEAM_ID_CHECK: "1" })).exitCode).toBe(exitCodeWhenSkipped);
  });

  test.each([
    ["The timestamp service is not available.\n".repeat(2), 0, 4],
    ["The timestamp service is not available.\n".repeat(3), 1, 3],
    ["errSecInternalComponent\n", 1, 1],
  ])("retries only the timestamp service: %j", async (errors, exitCode, calls) => {
    await using mac = macWithBundle();
    mac.set("errors", errors);
    const env = { CODESIGN_TIMESTAMP_RETRY_ATTEMPTS: "3", CODESIGN_TIMESTAMP_RETRY_DELAY_SECONDS: "0" };
    expect((await mac.run(SCRIPT, [], env)).exitCode).toBe(exitCode);
    expect(mac.signings()).toHaveLength(calls);
  });

  test("bad input is named, and nothing is touched", async () => {
    await using mac = macWithBundle();
    const link = join(mac.state, "Link.app");
    symlinkSync(mac.app, link);
    const linked = writeBundle(join(mac.state, "Linked.app"));
    linkSync(join(mac.state, "identities"), join(linked, "Contents/outside"));
    for (const [args, env, problem] of [
      [["--deep"], {}, "Unknown option"],
      [[mac.app, mac.app], {}, "one bundle"],
      [[join(mac.state, "None.app")], {}, "no app bundle"],
      [[`${link}/`], {}, "symbolic link"],
      [[linked], {}, "hard links"],
      [[], { CODESIGN_TIMESTAMP: "maybe" }, "auto, on or off"],
      [[], { CODESIGN_TIMESTAMP_RETRY_ATTEMPTS: "many" }, "whole number"],
      [[], { OPENCLAW_MAC_SIGNING_VARIANT: "elevation-host" }, "no elevation host"],
    ]) {
      expect(await mac.run(SCRIPT, args, env)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(problem) });
    }
    expect(await mac.run(SCRIPT, ["-h"])).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^Usage: /) });
    expect([...mac.calls("codesign"), ...mac.calls("xattr")]).toEqual([]);
  });

  test("the self-signed certificate is one for code signing", async () => {
    await using mac = new StandInMac();
    const config = join(ROOT, "packaging/self-signed.cnf");
    const request = ["-newkey", "rsa:2048", "-nodes", "-keyout", join(mac.state, "key.pem"), "-config", config];
    const text = await output(["openssl", "req", "-x509", ...request, "-text"]);
    expect(text).toMatch(/Subject: CN ?= ?OpenClaw Local/);
    expect(text).toContain("Code Signing");
  });
});
