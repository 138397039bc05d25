// The stand-in Gateway shows what each run says of itself. takeover.test.ts has upstream's real host write its tables.
import { Database } from "bun:sqlite";
import { afterAll, expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { appNodeName } from "../../src/node/host-settings.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { greet, loadDevice, send, standIn } from "../gateway/support.ts";
import { newProduct } from "../support/product.ts";

const REFUSED = { code: "INVALID_REQUEST", message: "unauthorized", details: { code: "AUTH_DEVICE_TOKEN_MISMATCH" } };
const gateway = standIn({
  onConnect: (socket, frame) =>
    frame.params.auth.deviceToken === "revoked"
      ? send(socket, { type: "res", id: frame.id, ok: false, error: REFUSED })
      : greet(socket, frame),
});
afterAll(() => gateway[Symbol.dispose]());
const PORT = `--port=${gateway.port}`;

async function run(product, ...flags: string[]) {
  const host = product.start("openclaw-mac", ["node", "run", "--exec-host=app", ...flags]);
  await host.waitForOutput(/Connected to Gateway/).finally(() => host.stop());
  const { device, client, commands, auth } = gateway.frames.findLast(({ method }) => method === "connect").params;
  return { id: device.id, name: client.displayName, instanceId: client.instanceId, commands, auth, log: host.output() };
}

function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const id = Bun.SHA256.hash(Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url"), "hex");
  return { id, pem: privateKey.export({ type: "pkcs8", format: "pem" }) };
}

const KEY = newKey();
const SETTINGS = { version: 1, nodeId: "i", displayName: "theirs", gateway: { host: "127.0.0.1", port: gateway.port } };

function storeAsUpstream({ profile }, settings: object | undefined, token = "first") {
  mkdirSync(join(profile.stateDir, "state"), { recursive: true, mode: 0o700 });
  using db = new Database(join(profile.stateDir, "state/openclaw.sqlite"));
  const tables = {
    device_identities: { identity_key: "primary", device_id: KEY.id, private_key_pem: KEY.pem },
    device_auth_tokens: { device_id: KEY.id, role: "node", token },
    config_machine_state: {
      state_key: settings ? "nodeHost.config" : "other",
      value_json: JSON.stringify({ ...SETTINGS, ...settings }),
    },
  };
  for (const [table, row] of Object.entries(tables)) {
    db.run(`CREATE TABLE IF NOT EXISTS ${table} (${Object.keys(row)}); DELETE FROM ${table}`);
    db.run(`INSERT INTO ${table} VALUES (${Object.keys(row).fill("?")})`, Object.values(row));
  }
}

test("flags are remembered until they are replaced, and a refused run changes none", async () => {
  await using product = newProduct();
  expect((await product.cli(["node", "identity"])).exitCode).toBe(1);
  expect(readdirSync(product.home)).toEqual([]);
  const first = await run(product, PORT, "--commands=system.which", "--node-id=i7", "--session-host");
  expect(first).toMatchObject({ name: `${hostname()} (node host)`, log: expect.stringContaining("has no effect") });
  expect(appNodeName(product.profile)).toBe(hostname());
  for (const flags of [
    ["--commands=none", "--port=1"],
    ["--commands=system.run", "--all-commands"],
  ])
    expect((await product.cli(["node", "run", ...flags])).exitCode).toBe(1);
  expect(await run(product, "--display-name=box")).toMatchObject({
    id: first.id,
    instanceId: "i7",
    commands: ["system.which"],
  });
  await run(product, "--all-commands");
  expect(await run(product)).toMatchObject({ name: "box", commands: expect.arrayContaining(["system.run"]) });
});

test("of the two hosts, the one that was told or issued something last is followed", async () => {
  await using product = newProduct();
  storeAsUpstream(product, {});
  expect(await run(product, "--display-name=ours")).toMatchObject({ id: KEY.id, auth: { deviceToken: "first" } });
  await (await loadDevice(product.home)).saveToken(gateway.url, "node", "issued to ours");
  expect(await run(product)).toMatchObject({ name: "ours", auth: { deviceToken: "issued to ours" } });
  storeAsUpstream(product, { commands: ["system.which"] }, "second");
  expect(await run(product)).toMatchObject({
    name: "ours",
    commands: ["system.which"],
    auth: { deviceToken: "second" },
  });
  storeAsUpstream(product, { version: 2 });
  expect(await run(product)).toMatchObject({ id: KEY.id, commands: ["system.which"] });
});

test("the config's secret is sent only once the device token is refused", async () => {
  await using product = newProduct();
  storeAsUpstream(product, {});
  writePrivateFile(
    product.profile.configPath,
    JSON.stringify({ gateway: { port: gateway.port, auth: { password: "p" } } }),
  );
  expect((await run(product)).auth).toEqual({ deviceToken: "first" });
  storeAsUpstream(product, {}, "revoked");
  expect((await run(product)).auth).toEqual({ password: "p" });
});

test("a paired node of ours keeps its key and its name, and one that never paired gives way", async () => {
  await using paired = newProduct();
  const device = await loadDevice(paired.home);
  await device.saveToken(gateway.url, "node", "own");
  storeAsUpstream(paired, { commands: ["system.which"] });
  const kept = { id: device.id, name: hostname(), commands: expect.arrayContaining(["system.run"]) };
  expect(await run(paired, PORT)).toMatchObject({ ...kept, auth: { deviceToken: "own" } });
  expect(appNodeName(paired.profile)).toBe(`${hostname()} (app)`);
  await device.dropToken(gateway.url, "node");
  expect(await run(paired)).toMatchObject(kept);

  await using tried = newProduct();
  await loadDevice(tried.home);
  storeAsUpstream(tried, {});
  expect(await run(tried)).toMatchObject({ id: KEY.id, name: "theirs" });
});

test("the key of upstream's CLI or Gateway is not taken, and settings that are not understood stop the host", async () => {
  await using product = newProduct();
  storeAsUpstream(product, { commands: "system.which" });
  const refused = await product.cli(["node", "run"]);
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/not understood \(commands/) });
  expect(existsSync(join(product.profile.hostDir, "secrets"))).toBe(false);
  storeAsUpstream(product, undefined);
  expect((await run(product, PORT)).id).not.toBe(KEY.id);
});

test("an older release's files serve, and its service is noticed and not doubled", async () => {
  await using product = newProduct();
  const files = {
    "node.json": SETTINGS,
    "identity/device.json": { version: 1, deviceId: KEY.id, privateKeyPem: KEY.pem },
    "identity/device-auth.json": { version: 1, deviceId: KEY.id, tokens: { node: { token: "filed" } } },
  };
  for (const [name, value] of Object.entries(files))
    writePrivateFile(join(product.profile.stateDir, name), JSON.stringify(value));
  writePrivateFile(join(product.home, ".config/systemd/user/openclaw-node.service"), "[Unit]\n");
  const advice = expect.stringContaining('"openclaw node uninstall", then "openclaw-mac node install"');
  expect(await run(product)).toMatchObject({ id: KEY.id, name: "theirs", auth: { deviceToken: "filed" }, log: advice });
  // With no manager in PATH, so that nothing could be installed.
  const install = await product.cli(["service", "install", "--node"], { env: { PATH: product.home } });
  expect(install).toMatchObject({ exitCode: 3, stderr: advice });
});

test("--parent-stdin stops the host when its input ends", async () => {
  await using product = newProduct();
  expect((await product.cli(["node", "run", PORT, "--exec-host=app", "--parent-stdin"])).exitCode).toBe(0);
});
