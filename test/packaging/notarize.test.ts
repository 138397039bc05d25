import { expect, test } from "bun:test";
import { join } from "node:path";
import { IDENTITIES, StandInMac, writeBundle } from "./stand-in-mac.ts";

const SCRIPT = "notarize-mac-app.sh";
const PROFILE = { NOTARYTOOL_PROFILE: "my profile" };
const KEY = "-----BEGIN PRIVATE KEY----- made-up";

function signedMac({ name } = IDENTITIES.developerId) {
  const mac = new StandInMac();
  writeBundle(mac.app);
  mac.set("signature", `Authority=${name}\nAuthority=Apple Root CA\n`);
  return mac;
}

const steps = (mac) => mac.calls("xcrun").map((args) => args.slice(0, 2).join(" "));

test("a key goes by its path, and an accepted app is stapled", async () => {
  await using mac = signedMac();
  mac.set("key.p8", KEY);
  const key = join(mac.state, "key.p8");
  const env = { NOTARYTOOL_KEY: key, NOTARYTOOL_KEY_ID: "ID", NOTARYTOOL_ISSUER: "ISSUER" };
  expect(await mac.run(SCRIPT, [], env)).toMatchObject({ exitCode: 0, stderr: "" });
  expect(steps(mac)).toEqual(["notarytool submit", "stapler staple", "stapler validate"]);
  const [submit, staple] = mac.calls("xcrun");
  expect(submit.join(" ")).toContain(`${mac.calls("ditto")[0].at(-1)} --key ${key} --key-id ID --issuer ISSUER --wait`);
  expect(staple.at(-1)).toBe(mac.app);
});

test("an app that Apple refuses is not stapled, and Apple's log is shown", async () => {
  await using mac = signedMac();
  mac.set("verdict", "Invalid");
  expect(await mac.run(SCRIPT, [], PROFILE)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("Invalid") });
  expect(mac.calls("xcrun").slice(1)).toEqual([["notarytool", "log", "42", "--keychain-profile", "my profile"]]);
});

test.each([
  [{}, undefined, "Set NOTARYTOOL_PROFILE"],
  [{ NOTARYTOOL_KEY_ID: "ID" }, undefined, "Set NOTARYTOOL_PROFILE"],
  [{ NOTARYTOOL_KEY: KEY, NOTARYTOOL_KEY_ID: "ID" }, undefined, "not the key itself"],
  [PROFILE, IDENTITIES.development, "Developer ID"],
])("with %j and %j nothing is sent", async (env, identity, problem) => {
  await using mac = signedMac(identity);
  const { exitCode, stderr } = await mac.run(SCRIPT, [], env);
  expect([exitCode, stderr, steps(mac)]).toEqual([1, expect.stringContaining(problem), []]);
  expect(stderr + mac.read("calls")).not.toContain("made-up");
});
