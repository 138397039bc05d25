import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { connectGateway } from "../../../src/gateway/connection.ts";
import { ask } from "../../../src/gateway/dial/http.ts";
import { proxyFor } from "../../../src/gateway/dial/proxy.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { startAppNode } from "../../support/app-node.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { loopbackCertificate, PROXY_PROGRAMS, startProxy, withTls } from "../../support/proxy.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { nodeParams, standIn } from "../support.ts";

const profile = resolveProfile(undefined, { HOME: scratchDir() });
/** Only computes the choice: nothing is dialled. */
const chosen = (host, config, env = {}) => proxyFor(host, config, { profile, env });

test("the config's proxy goes ahead of the variable's, and loopback is spared unless the mode says otherwise", () => {
  const [config, env] = [
    { proxyUrl: "http://a.test:1" },
    { OPENCLAW_PROXY_URL: " https://me:p%40ss%@b.test ", NO_PROXY: "*" },
  ];
  expect(chosen("far.test", config, env)).toEqual({ origin: "http://a.test:1" });
  expect(chosen("192.168.1.2", {}, env)).toEqual({ origin: "https://b.test", login: "me:p@ss%" });
  expect(chosen("far.test", { ...config, enabled: false }, env)).toBeUndefined();
  expect(chosen("far.test", {}, { HTTPS_PROXY: "http://c.test" })).toBeUndefined();
  for (const host of ["localhost", "127.0.0.2", "[::1]"]) expect(chosen(host, config)).toBeUndefined();
  expect(() => chosen("localhost", { ...config, loopbackMode: "block" })).toThrow("proxy.loopbackMode");
  writePrivateFile(join(profile.stateDir, ".env"), "\ufeffOPENCLAW_PROXY_URL=http://d.test\r\n");
  expect(chosen("far.test", {})).toEqual({ origin: "http://d.test" });
});

test.each([
  "socks5://me:hunter2@a.test",
  "me:hunter2@a.test:1",
  "http://me:12/hunter2@a.test",
  `http://me:\${PW}hunter2@a.test`,
])("the faulty proxy %s stops the connection, and is not quoted", async (proxyUrl) => {
  const { message } = await Promise.try(() => chosen("far.test", { proxyUrl })).catch((error) => error);
  expect(message).toMatch(/^proxy.proxyUrl .* so no connection was made/);
  expect(message).not.toContain("hunter2");
});

describeWith(PROXY_PROGRAMS, "through a real proxy", () => {
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  beforeAll(async () => {
    proxy = await startProxy();
  });
  afterAll(() => proxy[Symbol.asyncDispose]());

  const via = (proxyUrl, caFile = undefined) =>
    chosen("127.0.0.1", { proxyUrl, loopbackMode: "proxy", tls: { caFile } });
  const attempt = (endpoint) =>
    connectGateway({ endpoint, params: nodeParams() }).then(
      (connection) => connection.close() ?? "connected",
      (error) => `${error.code}: ${error.message}`,
    );

  test("a pin holds through an http and an https proxy, whose authority vouches for no Gateway", async () => {
    const { tls, pin, path } = loopbackCertificate();
    using gateway = standIn({ tls });
    using front = await withTls(proxy.port);
    const secureUrl = `https://owner:${proxy.password}@127.0.0.1:${front.port}`;
    const { url } = gateway;
    for (const way of [via(proxy.url), via(secureUrl, front.path)]) {
      expect(await attempt({ url, proxy: way, tlsFingerprint: front.pin })).toStartWith("tls_pin_mismatch");
      expect(await attempt({ url, proxy: way })).toContain("pin its fingerprint");
      expect(await attempt({ url, proxy: way, tlsFingerprint: pin })).toBe("connected");
    }
    await waitFor("the proxy's log", () => proxy.tunnelsTo(gateway.port) === 8);
    expect(await attempt({ url, proxy: via(secureUrl), tlsFingerprint: pin })).toContain("proxy.tls.caFile");
    expect(await attempt({ url: `wss://127.0.0.1:${front.port}`, proxy: via(secureUrl, front.path) })).toContain("TLS");
    expect(gateway.upgrades.map((headers) => headers.has("proxy-authorization"))).toEqual([false, false]);

    await using web = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: () => new Response("hello") });
    const endpoint = { url: `wss://${web.url.host}`, tlsFingerprint: pin, proxy: via(secureUrl, front.path) };
    const question = { method: "GET", url: web.url, headers: {} } as const;
    const { signal } = new AbortController();
    expect(await ask(endpoint, question, signal)).toMatchObject({ status: 200, body: "hello" });
    const unpinned = {
      ...endpoint,
      tlsFingerprint: undefined,
      proxy: { ...endpoint.proxy, ca: endpoint.proxy.ca + tls.cert },
    };
    await expect(ask(unpinned, question, signal)).rejects.toThrow("pin its fingerprint");
    expect(() => via(secureUrl, `${path}-gone`)).toThrow("proxy.tls.caFile");
  });

  test("a proxy that refuses or is down is named, without its password, and is not gone round", async () => {
    const { tls, pin } = loopbackCertificate();
    using gateway = standIn({ tls });
    for (const endpoint of [{ url: gateway.url }, { url: gateway.url, tlsFingerprint: pin }]) {
      const refused = await attempt({ ...endpoint, proxy: via(proxy.url.replace(proxy.password, "hunter2")) });
      expect(refused).toContain(`through the proxy http://127.0.0.1:${proxy.port}`);
      expect(refused).toEndWith("Check the proxy's user and password.");
      const down = await attempt({ ...endpoint, proxy: via(`http://me:hunter2@127.0.0.1:${freePort()}`) });
      expect(down).toContain("Check that both are running");
      expect(refused + down).not.toContain("hunter2");
    }
    expect(gateway.upgrades).toEqual([]);
  });

  test("the app, a saved Gateway, connect and the node host reach the real Gateway by it, whatever NO_PROXY says", async () => {
    const { gateway, operator } = await sharedGateway();
    using front = await withTls(gateway.port);
    const url = `wss://127.0.0.1:${front.port}`;
    const env = { OPENCLAW_PROXY_URL: proxy.url, NO_PROXY: "127.0.0.1", no_proxy: "*" };
    const remote = { transport: "direct", url, tlsFingerprint: front.pin, token: gateway.token };
    const config = { proxy: { loopbackMode: "proxy" }, gateway: { mode: "remote", remote } };
    let seen = 0;
    /** Each connection takes two: one looks at the certificate. */
    const wentThrough = async (connections: number) => {
      await waitFor("the proxy's log", () => proxy.tunnelsTo(front.port) >= seen + 2 * connections);
      seen = proxy.tunnelsTo(front.port);
    };

    await using node = await startAppNode({ env, config });
    await wentThrough(2);
    const { stdout } = await operator.runOnNode(node.nodeId, ["/usr/bin/env"], { approval: "allow-once" });
    expect(stdout).toContain("PATH=");
    const add = ["gateway", "add", "Far", "--url", url, "--tls-fingerprint", front.pin, "--token-stdin", "--json"];
    const added = await node.product.cli(add, { stdin: gateway.token });
    expect(JSON.parse(added.stdout).connection.state).toBe("connected");
    await wentThrough(1);
    const connected = await node.product.cli(["connect"]);
    expect(connected.stdout).toContain("Status: ok");
    await wentThrough(1);

    await using other = newProduct(env);
    writePrivateFile(other.profile.configPath, JSON.stringify(config));
    const target = { port: front.port, token: gateway.token, tlsFingerprint: front.pin };
    const host = other.startNodeHost({ gateway: target, displayName: "proxied", execHost: "local" });
    await host.waitForOutput(/Connected to Gateway/);
    await wentThrough(1);
    expect(stdout + node.app.output() + host.output() + added.stdout + connected.stdout).not.toContain(proxy.password);
  });
});
