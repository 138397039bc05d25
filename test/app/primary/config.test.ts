import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { changesToSet } from "../../../src/gateway/config-edits.ts";
import { GatewayResolver } from "../../../src/gateway/resolver.ts";
import { directUrl } from "../../../src/gateway/url.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { FileWatcher } from "../../../src/state/files/watcher.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { newPrimary, recordingGateway } from "./support.ts";

const direct = (url, rest = {}) => ({ gateway: { mode: "remote", remote: { transport: "direct", url, ...rest } } });

test("a bad request changes nothing and keeps the connection", async () => {
  using gateway = recordingGateway();
  await using app = newPrimary({ config: direct(gateway.url) });
  await app.until("connected");
  const before = app.text();
  const url = `ws://127.0.0.1:${freePort()}`;
  const sshTarget = `127.0.0.1:${freePort()}`;
  for (const [request, message] of [
    [{}, /Give mode/],
    [{ mode: "remote", transport: "direct", url }, /mode does not go/],
    [{ mode: "local", token: "t" }, /token does not go/],
    [{ transport: "direct", url, sshTarget }, /sshTarget does not go/],
    [{ transport: "direct", url: url.replace("ws", "http") }, /looks like ws/],
    [{ transport: "direct", url: `${url}?token=t` }, /query/],
    [{ transport: "direct", url, tlsFingerprint: "ab" }, /64 hex/],
    [{ transport: "direct", url, tlsFingerprint: "ab".repeat(32) }, /needs a wss/],
    [{ transport: "direct", url, token: "a\x1b[0mb" }, /control character/],
    [{ transport: "direct", url, password: "$HOME" }, /name of a variable/],
    [{ transport: "ssh", sshTarget: "-v" }, /SSH/i],
    [{ transport: "ssh", sshTarget, remotePort: 0 }, /1 to 65535/],
    [{ transport: "ssh", sshTarget, hostKeyPolicy: "off" }, /strict/],
  ] as const)
    await expect(app.set(request)).rejects.toThrow(message);
  expect(app.text()).toBe(before);
  expect(gateway.connects).toHaveLength(1);
  expect(app.primary.status().connection.state).toBe("connected");
});

test("an address is stored as typed, with the Gateway's port for a bare ws://", () => {
  expect(directUrl(" WS://Mac.local ")).toBe("ws://mac.local:18789");
  for (const url of ["ws://[::1]:80", "wss://a.example", "wss://a.example:443/", "wss://a.example/b:1"])
    expect(directUrl(url)).toBe(url);
  expect(() => directUrl("ws://a.example")).toThrow(/unencrypted/);
});

test("an SSH host's port is that of the near end unless it is named, and stays when the near one moves", () => {
  const config = (remote) =>
    ({ mode: "remote", remote: { transport: "ssh", sshTarget: "studio", ...remote } }) as const;
  const sources = { profile: resolveProfile(undefined, { HOME: scratchDir() }), env: {} };
  const portOf = (remote) =>
    new GatewayResolver({ gateway: config(remote) }, sources).configured("remote", () => undefined).ssh.remotePort;
  const url = "ws://127.0.0.1:19000";
  expect([{ url, remotePort: 7 }, { url }, {}].map(portOf)).toEqual([7, 19000, 18789]);
  const edits = changesToSet({ transport: "ssh", sshTarget: "studio", localPort: 19001 }, config({ url }), 19000);
  expect(edits).toContainEqual({ path: ["gateway", "remote", "remotePort"], value: 19000 });
});

test("no credential follows a change of host", async () => {
  using first = recordingGateway();
  using second = recordingGateway();
  const config = direct(first.url, { token: "stored", edgeAuth: { "X-Key": "edge" } });
  await using app = newPrimary({
    config: { gateway: { ...config.gateway, auth: { token: "local" } } },
    env: { OPENCLAW_GATEWAY_TOKEN: "ambient" },
  });
  await app.until("connected");
  await app.set({ transport: "direct", url: second.url });
  expect(first.connects.map(({ auth }) => auth)).toEqual([{ token: "ambient" }]);
  expect(second.connects.map(({ auth }) => auth)).toEqual([{}]);
  expect(app.config().gateway.remote).toEqual({ transport: "direct", url: second.url });
  await waitFor("the old connection to close", () => first.open() === 0);
  expect(await app.primary.clear()).toMatchObject({ mode: "unconfigured", transport: null, url: "" });
  expect(app.config()).toEqual({ gateway: { auth: { token: "local" } } });
});

test("edits of the config, an include, .env and a secret file apply without anyone asking", async () => {
  using gateway = recordingGateway();
  await using app = newPrimary();
  const file = (name, text) => writePrivateFile(join(app.state.profile.stateDir, name), text);
  const sent = (token) => waitFor(token, () => gateway.connects.at(-1)?.auth.token === token);
  const include = (token) => file("parts/gateway.json5", JSON.stringify(direct(gateway.url, { token }).gateway));
  const providers = { vault: { source: "file", path: "~/.openclaw/vault.json" } };
  app.write({ gateway: { $include: "parts/gateway.json5" }, secrets: { providers } });
  await app.until(/does not exist/);
  include("plain");
  await sent("plain");
  include("${MINE}");
  await app.until(/MINE, which is not set/);
  file(".env", "MINE=expanded\r\nOTHER=referred\r\n");
  await sent("expanded");
  include({ source: "env", provider: "default", id: "OTHER" });
  await sent("referred");
  file("vault.json", '\ufeff{"a/b": {"c": "filed"}}');
  include({ source: "file", provider: "vault", id: "/a~1b/c" });
  await sent("filed");
  file("vault.json", '{"a/b": {"c": "rotated"}}');
  await sent("rotated");
  include({ source: "vault", provider: "vault", id: "x" });
  expect(app.primary.status().connection.error).toMatch(/gateway.remote.token .* "vault"/);
  expect(gateway.connects).toHaveLength(5);
});

test("a broken config is reported with its place, and neither written nor acted on", async () => {
  using gateway = recordingGateway();
  await using app = newPrimary({ config: direct(gateway.url) });
  await app.until("connected");
  const broken = '{\n  gateway: { token: "hidden" oops }\n}';
  app.write(broken);
  const { connection } = app.primary.status();
  expect(connection).toEqual({ state: "degraded", error: expect.stringMatching(/line 2, column \d+/) });
  expect(connection.error).not.toContain("hidden");
  await expect(app.set({ mode: "local" })).rejects.toThrow(/line 2/);
  expect(app.text()).toBe(broken);
  app.write(direct(gateway.url));
  expect(app.primary.status().connection.state).toBe("connected");
  expect(gateway.connects).toHaveLength(1);
});

test("followers hear of routes and connections; pausing drops both", async () => {
  using gateway = recordingGateway();
  await using app = newPrimary();
  const { primary } = app;
  const { signal } = new AbortController();
  const heard: string[] = [];
  primary.onChange(({ kind }) => kind !== "state" && heard.push(kind));
  await expect(primary.route(signal)).rejects.toThrow(/no primary/);
  await app.set({ transport: "direct", url: gateway.url, password: "word" });
  expect(await primary.route(signal)).toMatchObject({ endpoint: { url: gateway.url }, auth: { password: "word" } });
  primary.setApprover(true);
  await app.until("connected");
  expect(gateway.connects.map(({ scopes, caps }) => [scopes, caps])).toEqual([
    [["operator.read"], undefined],
    [["operator.admin"], ["exec-approvals"]],
  ]);
  primary.pause(true);
  expect(primary.status()).toMatchObject({ mode: "remote", connection: { state: "disconnected" } });
  await expect(primary.route(signal)).rejects.toThrow(/paused/);
  primary.pause(false);
  await app.until("connected");
  expect(heard).toEqual(["route", "connection", "connection", "route", "route", "connection"]);
});

test("the watcher follows a link into another directory, and a file whose directory is yet to be made", async () => {
  const [here, there] = [scratchDir(), scratchDir()];
  writeFileSync(join(there, "real"), "");
  symlinkSync(join(there, "real"), join(here, "link"));
  let changes = 0;
  const watcher = new FileWatcher(() => changes++);
  using _closing = { [Symbol.dispose]: () => watcher.close() };
  watcher.add(join(here, "link"));
  watcher.add(join(here, "a/b/file"));
  for (const edit of [
    () => writeFileSync(join(there, "real"), "new"),
    () => mkdirSync(join(here, "a/b"), { recursive: true }),
    () => writeFileSync(join(here, "a/b/file"), "new"),
  ]) {
    const before = changes;
    edit();
    await waitFor("a change", () => changes > before);
  }
  expect(changes).toBeGreaterThanOrEqual(3);
});
