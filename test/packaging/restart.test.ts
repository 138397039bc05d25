import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isRunning } from "../support/processes.ts";
import { describeWith } from "../support/programs.ts";
import { waitFor } from "../support/wait.ts";
import { IDENTITIES, MACH_O, StandInMac, writeBundle } from "./stand-in-mac.ts";
import { readPlist } from "./support.ts";

const { selfSigned, development } = IDENTITIES;
const executableOf = (app) => join(app, "Contents/MacOS/OpenClaw");
const failure = (text) => ({ exitCode: 1, stderr: expect.stringContaining(text) });
/** restart-mac.sh joins both streams once it has begun its log. */
const loggedFailure = (text) => ({ exitCode: 1, stdout: expect.stringContaining(text) });

async function runningOldApp(mac) {
  const marker = join(writeBundle(mac.app), "old");
  writeFileSync(marker, "");
  const pid = await mac.pretendToRun(executableOf(mac.app));
  return () => ({ running: isRunning(pid), onDisk: existsSync(marker) });
}

describeWith(["ps", "python3"], "package-mac-app.sh", () => {
  const SCRIPT = "package-mac-app.sh";

  test.concurrent("really builds, then signs, verifies and replaces the old app", async () => {
    await using mac = new StandInMac({ identities: [development], realBuild: true });
    const old = await runningOldApp(mac);
    const env = { BUNDLE_ID: "org.example.claw", APP_VERSION: "2.0.0-rc.1", APP_BUILD: "17" };
    expect(await mac.run(SCRIPT, [], env)).toMatchObject({ exitCode: 0 });
    expect(await readPlist(join(mac.app, "Contents/Info.plist"))).toMatchObject({
      CFBundleIdentifier: "org.example.claw",
      CFBundleShortVersionString: "2.0.0-rc.1",
      CFBundleVersion: "17",
      OpenClawGitCommit: "unknown",
    });
    const identifiers = mac.signings().map((args) => args[args.indexOf("--identifier") + 1]);
    expect(identifiers).toEqual(["org.example.claw.cli", "org.example.claw"]);
    expect(mac.calls("codesign").at(-1).slice(0, 3)).toEqual(["--verify", "--deep", "--strict"]);
    expect(old()).toEqual({ running: false, onDisk: false });
    expect(readdirSync(join(mac.root, "dist"))).toEqual(["OpenClaw.app"]);
  });

  test.concurrent("makes a universal debug app at another path", async () => {
    await using mac = new StandInMac({ identities: [development] });
    const env = { BUILD_ARCHS: "all", BUILD_CONFIG: "debug", OPENCLAW_PACKAGE_APP_ROOT: "dist/other/Debug.app" };
    expect(await mac.run(SCRIPT, [], { ...env, SKIP_PNPM_INSTALL: "1" })).toMatchObject({ exitCode: 0 });
    const builds = mac.calls("bun").map((args) => args.slice(1, 4).join(" "));
    expect(builds).toEqual(["--debug --target darwin-arm64", "--debug --target darwin-x64"]);
    expect(readFileSync(executableOf(join(mac.root, "dist/other/Debug.app")))).toEqual(Buffer.concat([MACH_O, MACH_O]));
    expect(mac.calls("npm")).toEqual([]);
  });

  test.concurrent("bad input, or a signature that does not verify, leaves the old app running", async () => {
    await using mac = new StandInMac({ identities: [development] });
    const old = await runningOldApp(mac);
    for (const [name, value] of [
      ["OPENCLAW_PACKAGE_APP_ROOT", join(mac.state, "Outside.app")],
      ["OPENCLAW_PACKAGE_APP_ROOT", "dist/../Outside.app"],
      ["BUILD_ARCHS", "ppc"],
      ["BUILD_CONFIG", "fast"],
    ]) {
      expect(await mac.run(SCRIPT, [], { [name]: value })).toMatchObject(failure(name));
    }
    mac.set("invalid");
    expect((await mac.run(SCRIPT)).exitCode).toBe(1);
    expect(old()).toEqual({ running: true, onDisk: true });
    expect(readdirSync(join(mac.root, "dist"))).toEqual(["OpenClaw.app"]);
  });
});

describeWith(["ps", "shasum"], "restart-mac.sh", () => {
  const SCRIPT = "restart-mac.sh";

  test.concurrent("stops our app and no other, and opens the new one without the terminal's variables", async () => {
    await using mac = new StandInMac({ identities: [selfSigned] });
    const old = await runningOldApp(mac);
    const otherApp = executableOf(join(mac.state, "Applications/OpenClaw.app"));
    const bystanders = [otherApp, `${executableOf(mac.app)}Helper`, `less ${executableOf(mac.app)}`];
    const pids = await Promise.all(bystanders.map((command) => mac.pretendToRun(command)));
    mac.set("job", `\tprogram = ${otherApp}\n`);

    const env = { API_KEY: "secret", OPENCLAW_RESTART_LOG: join(mac.state, "log") };
    expect(await mac.run(SCRIPT, [], env)).toMatchObject({ exitCode: 0 });
    expect(old()).toEqual({ running: false, onDisk: false });
    expect(pids.map(isRunning)).toEqual([true, true, true]);
    expect(mac.calls("launchctl").map(([verb]) => verb)).not.toContain("bootout");
    expect(mac.signers()).toEqual([selfSigned.hash]);
    expect(mac.calls("open")).toEqual([["-n", mac.app, "--args", "--attach-only"]]);
    expect(mac.read("app-env")).toContain(`HOME=${mac.state}`);
    expect(mac.read("app-env")).not.toContain("secret");
    expect(mac.read("log")).toContain(`Running ${mac.app} (pid ${mac.read("pids").trim()})`);
  });

  test.concurrent.each([
    ["no identity falls back to ad hoc", [], [], {}, "-"],
    ["--no-sign is ad hoc", [development], ["--no-sign"], { SIGN_IDENTITY: "Mine" }, "-"],
    ["an explicit identity is kept", [development], ["--sign"], { SIGN_IDENTITY: "Mine" }, "Mine"],
  ])("%s", async (_, identities, args, env, signer) => {
    await using mac = new StandInMac({ identities });
    const { exitCode, stdout } = await mac.run(SCRIPT, args, env);
    expect({ exitCode, signers: mac.signers() }).toEqual({ exitCode: 0, signers: [signer] });
    expect(stdout.includes("forget this app's permissions")).toBe(signer === "-");
  });

  test.concurrent("a refusal, or a failure to sign, leaves the old app running", async () => {
    await using mac = new StandInMac();
    const old = await runningOldApp(mac);
    expect(await mac.run(SCRIPT, ["--sign"])).toMatchObject(loggedFailure("--sign needs a signing identity"));
    expect(await mac.run(SCRIPT, ["--sign", "--no-sign"])).toMatchObject(failure("either"));
    expect(await mac.run(SCRIPT, ["--fast"])).toMatchObject(failure("Unknown argument"));
    expect(await mac.run(SCRIPT, ["--target-only", "--no-attach-only"])).toMatchObject(failure("neither"));
    expect(await mac.run(SCRIPT, [], { OPENCLAW_APP_BUNDLE: mac.state })).toMatchObject(failure("not an OpenClaw.app"));
    await mac.pretendToRun(executableOf(join(mac.state, "Other.app")));
    expect(await mac.run(SCRIPT, ["--target-only"])).toMatchObject(loggedFailure("Another copy is running"));
    mac.set("job", `\tprogram = ${executableOf(mac.app)}\n`);
    expect(await mac.run(SCRIPT, ["--target-only"])).toMatchObject(loggedFailure("launchd runs this app"));
    mac.set("errors", "errSecInternalComponent\n");
    expect(await mac.run(SCRIPT)).toMatchObject(loggedFailure("errSecInternalComponent"));
    expect(old()).toEqual({ running: true, onDisk: true });
    expect(mac.calls("open")).toEqual([]);
  });

  test.concurrent("boots out the login job of the bundle that it starts, and reports an app that quits", async () => {
    await using mac = new StandInMac();
    const app = writeBundle(join(mac.state, "Installed.app"));
    const pid = await mac.pretendToRun(executableOf(app));
    mac.set("job", `\tprogram = ${executableOf(app)}\n`);
    mac.set("crashes");
    const result = await mac.run(SCRIPT, ["--no-attach-only"], { OPENCLAW_APP_BUNDLE: app });
    expect(result).toMatchObject(loggedFailure("quit at once"));
    expect(mac.calls("launchctl").at(-1)).toEqual(["bootout", `gui/${process.getuid()}/ai.openclaw.mac`]);
    expect(isRunning(pid)).toBe(false);
    expect(mac.calls("open")).toEqual([["-n", app]]);
  });

  test.concurrent("takes over a stale lock; a second restart yields, or with --wait follows", async () => {
    await using mac = new StandInMac();
    const lock = `openclaw-restart-${Bun.SHA256.hash(mac.root, "hex").slice(0, 8)}`;
    mkdirSync(join(mac.state, lock));
    mac.set(`${lock}/pid`, String(Bun.spawnSync(["true"]).pid));
    mac.set("slow");
    const first = mac.start(SCRIPT);
    await waitFor("the first build", () => mac.calls("bun").length === 1);
    expect(await mac.run(SCRIPT)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(`pid ${first.pid}`) });
    const waiting = mac.start(SCRIPT, ["--wait"]);
    await waiting.waitForOutput(/Waiting/);
    expect(mac.calls("bun")).toHaveLength(1);
    rmSync(join(mac.state, "slow"));
    expect(await Promise.all([first.exited, waiting.exited])).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }]);
    expect(mac.calls("open")).toHaveLength(2);
    expect(existsSync(join(mac.state, lock))).toBe(false);
  });
});
