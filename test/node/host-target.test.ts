import { expect, test } from "bun:test";
import { hostTarget } from "../../src/node/host-target.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { scratchDir } from "../support/scratch.ts";

/** Only computes the target: nothing is dialled. */
function tokenFor(gateway, flags = {}, env = {}) {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  writePrivateFile(profile.configPath, JSON.stringify({ gateway }));
  return hostTarget(flags, profile, env).auth.token;
}

test("a configured token goes only to the Gateway that it is for", () => {
  const gateway = { port: 4000, auth: { token: "local" }, remote: { url: "wss://far.example:4001", token: "remote" } };
  expect(tokenFor(gateway)).toBe("local");
  expect(tokenFor(gateway, { host: "far.example", port: 4001, tls: true })).toBe("remote");
  expect(tokenFor(gateway, { port: 4001 })).toBeUndefined();
  expect(tokenFor(gateway, { host: "other.example", tls: true })).toBeUndefined();
  expect(tokenFor(gateway, {}, { OPENCLAW_GATEWAY_TOKEN: " given\n" })).toBe("given");
});

test("the name of an unset variable is not sent as the token", () => {
  const gateway = { auth: { token: `\${MY_TOKEN}` } };
  expect(tokenFor(gateway, {}, { MY_TOKEN: "set" })).toBe("set");
  expect(tokenFor(gateway)).toBeUndefined();
});
