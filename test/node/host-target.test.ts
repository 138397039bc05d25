import { expect, test } from "bun:test";
import { join } from "node:path";
import { hostTarget } from "../../src/node/host-target.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { scratchDir } from "../support/scratch.ts";

/** Only computes the target: nothing is dialled. */
function tokenFor(gateway, flags = {}, env = {}, dotEnv = "") {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  writePrivateFile(profile.configPath, JSON.stringify({ gateway }));
  writePrivateFile(join(profile.stateDir, ".env"), dotEnv);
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

test("the token in .env serves, unless it is that of a Gateway on this machine", () => {
  const [far, dotEnv] = [{ host: "far.example", tls: true }, "OPENCLAW_GATEWAY_TOKEN=filed"];
  expect(tokenFor({}, far, {}, dotEnv)).toBe("filed");
  expect(tokenFor({}, far, { OPENCLAW_GATEWAY_PASSWORD: "given" }, dotEnv)).toBeUndefined();
  expect(tokenFor({ mode: "local" }, {}, {}, dotEnv)).toBe("filed");
  expect(tokenFor({ mode: "local" }, far, {}, dotEnv)).toBeUndefined();
  expect(tokenFor({ auth: { token: "local" } }, { envOnly: true })).toBeUndefined();
});

const [PIN, OTHER_PIN] = ["ab", "cd"].map((byte) => byte.repeat(32));

test.each([
  [{}, "wss://box.local:4000/gw", PIN],
  [{ host: "BOX.local", port: 4000 }, "wss://box.local:4000/gw", PIN],
  [{ port: 4001 }, "ws://box.local:4001/", undefined],
  [{ host: "other.local" }, "ws://other.local:4000/", undefined],
  [{ tls: false }, "ws://box.local:4000/gw", undefined],
  [{ tlsFingerprint: OTHER_PIN, contextPath: "" }, "wss://box.local:4000/", OTHER_PIN],
])("a saved address with the flags %j, now and at the next bare run", (flags, url, tlsFingerprint) => {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  const saved = { host: "box.local", port: 4000, tls: true, tlsFingerprint: PIN, contextPath: "/gw" };
  const now = hostTarget({ ...flags, saved }, profile, {});
  for (const { endpoint } of [now, hostTarget({ saved: now.gateway }, profile, {})])
    expect([endpoint.url, endpoint.tlsFingerprint]).toEqual([url, tlsFingerprint]);
});
