import { expect, test } from "bun:test";
import { connectGateway } from "../../../src/gateway/connection.ts";
import { connectWithBestCredential, keepDeviceToken } from "../../../src/gateway/dial/credentials.ts";
import { GatewayResolver } from "../../../src/gateway/resolver.ts";
import { Backoff } from "../../../src/gateway/retry.ts";
import { decodeSetupCode } from "../../../src/gateway/setup-code.ts";
import { LateSecret } from "../../../src/state/config/gateway-secret.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { newPrimary } from "../../app/primary/support.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { describeWith } from "../../support/programs.ts";
import { loopbackCertificate } from "../../support/proxy.ts";
import { scratchDir } from "../../support/scratch.ts";
import { loadDevice, nodeParams, standIn } from "../support.ts";

const SERVICE_TOKEN = { CF_ACCESS_CLIENT_ID: "the-id", CF_ACCESS_CLIENT_SECRET: " the-secret\n" };
const SERVICE_HEADERS = { "CF-Access-Client-Id": "the-id", "CF-Access-Client-Secret": "the-secret" };

/** How the real Gateway admitted the target, or the code of its refusal. */
async function admission(target) {
  try {
    const connection = await connectWithBestCredential(target);
    await keepDeviceToken(target, connection);
    connection.close();
    return connection.hello.auth.method;
  } catch (error) {
    return error.message;
  }
}

test("after a stale shared token the real Gateway admits the device token, and refuses the first if both are stale", async () => {
  const { gateway } = await sharedGateway();
  const base = { endpoint: { url: gateway.url }, params: nodeParams("stale"), device: await loadDevice() };
  const stale = { ...base, auth: { token: "stale" } };
  expect(await admission({ ...base, auth: { token: gateway.token } })).toBe("token");
  expect(await admission(stale)).toBe("device-token");
  await base.device.saveToken(gateway.url, "node", "also-stale");
  expect(await admission(stale)).toStartWith("The Gateway refused the token.");
  expect(await base.device.token(gateway.url, "node")).toBeUndefined();
});

test("a Mac app's node is approved by a setup code, and stays approved under its own client id", async () => {
  const { gateway, operator } = await sharedGateway();
  const { bootstrapToken } = decodeSetupCode(await operator.setupCode(gateway.url));
  const client = { ...nodeParams("a Mac").client, id: "openclaw-macos", platform: "macos" };
  const device = await loadDevice();
  const target = {
    endpoint: { url: gateway.url },
    params: { ...nodeParams(), client },
    device,
    auth: { bootstrapToken },
  };
  expect(await admission(target)).toBe("bootstrap-token");
  const connection = await connectWithBestCredential(target);
  const row = await operator.request("node.describe", { nodeId: device.id });
  connection.close();
  expect(row).toMatchObject({ clientId: "openclaw-macos", approvalState: "approved", commands: ["system.which"] });
});

test("a header from a program is fetched once, and again after a 403, which has its own advice and pace", async () => {
  let [fetches, open] = [0, true];
  using server = standIn({ onUpgrade: () => (open ? undefined : new Response(null, { status: 403 })) });
  const endpoint = { url: server.url, headers: { "X-Key": new LateSecret({}, async () => `key-${++fetches}`) } };
  const attempt = () =>
    connectGateway({ endpoint, params: nodeParams() }).then(
      ({ close }) => close(),
      (error) => error,
    );
  await attempt();
  open = false;
  const refusal = await attempt();
  await attempt();
  expect(server.upgrades.map((headers) => headers.get("X-Key"))).toEqual(["key-1", "key-1", "key-2"]);
  expect(refusal.message).toMatch(/HTTP 403.*gateway\.trustedProxies/);
  const backoff = new Backoff();
  expect(Array.from({ length: 6 }, () => backoff.after(refusal)).at(-1)).toBe(60_000);
});

test("the Access service token goes only over TLS, and only to a Gateway that it can be meant for", () => {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  /** Only computes the headers: nothing is dialled. */
  const resolver = (remote, env = SERVICE_TOKEN) => new GatewayResolver({ gateway: { remote } }, { profile, env });
  const [url, other] = ["wss://far.test/", "wss://other.test/"];
  const forNode = (from, address) => from.forNode(new URL(address), undefined, {}).endpoint.headers;
  const forOperator = (from, address) => from.forOperator(address, undefined, {}).endpoint.headers;
  expect(forNode(resolver(undefined), url)).toEqual(SERVICE_HEADERS);
  expect(forNode(resolver(undefined), "ws://192.168.1.2:1")).toEqual({});
  expect(forOperator(resolver(undefined), url)).toEqual(SERVICE_HEADERS);
  expect(forOperator(resolver({ url }), other)).toEqual({});
  expect([url, other].map((address) => resolver({ url }).forSaved(address).headers)).toEqual([SERVICE_HEADERS, {}]);
  const edgeAuth = { "cf-access-token": "jwt" };
  expect(forNode(resolver({ url, edgeAuth }), url)).toEqual(edgeAuth);
  expect(() => forNode(resolver(undefined, { CF_ACCESS_CLIENT_ID: "x" }), url)).toThrow("Set both");
});

describeWith(["openssl"], "the app", () => {
  test("shows the service token and the token of .env to its first primary alone", async () => {
    const { tls, pin } = loopbackCertificate();
    using first = standIn({ tls });
    using second = standIn({ tls });
    await using app = newPrimary();
    const variables = { ...SERVICE_TOKEN, OPENCLAW_GATEWAY_TOKEN: "from-the-file" };
    const lines = Object.entries(variables).map(([name, value]) => `${name}=${value}\n`);
    await Bun.write(`${app.state.profile.stateDir}/.env`, lines.join(""));
    for (const { url } of [first, second]) await app.set({ transport: "direct", url, tlsFingerprint: pin });
    const shown = ({ upgrades, frames }) => [upgrades[0].get("CF-Access-Client-Secret"), frames[0].params.auth.token];
    expect([shown(first), shown(second)]).toEqual([
      ["the-secret", "from-the-file"],
      [null, undefined],
    ]);
  });
});
