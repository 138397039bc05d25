// Requests are signed here from the documented formula, not by our own client.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { createHmac } from "node:crypto";
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { rawClient } from "../ipc/sockets.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";

const STATUS = '{"operation":"status"}';

function envelope(token, requestJson, { nonce = crypto.randomUUID(), ts = Date.now() } = {}) {
  const hmac = createHmac("sha256", token).update(`${nonce}:${ts}:${requestJson}`).digest("hex");
  return { id: crypto.randomUUID(), nonce, ts, requestJson, hmac };
}

test("the test's own signing gives the known vector", () => {
  expect(envelope("test-token", STATUS, { nonce: "n1", ts: 1700000000000 }).hmac).toBe(
    "16264444bc05dc54fef538e0815fbba897d88ac0e34046e1749d20a8f466319c",
  );
});

describe("a running app", () => {
  const product = newProduct();
  const [socketPath, tokenPath] = ["sock", "token"].map((end) => join(product.home, `.openclaw/mac-control.${end}`));
  const token = () => readFileSync(tokenPath, "utf8");
  const send = async (line) => {
    const { socket, received } = await rawClient(socketPath);
    socket.write(`${typeof line === "string" ? line : JSON.stringify(line)}\n`);
    return JSON.parse(await received);
  };
  const call = (request) => send(envelope(token(), JSON.stringify(request)));
  const codeOf = async (reply) => (await reply).error?.code;

  beforeAll(() => product.startApp());
  afterAll(() => product[Symbol.asyncDispose]());

  test("has a private socket and token, and writes no configuration", () => {
    for (const path of [socketPath, tokenPath]) expect(statSync(path).mode & 0o777).toBe(0o600);
    expect(token()).toMatch(/^[0-9a-f]{64}$/);
    expect(existsSync(product.profile.configPath)).toBe(false);
  });

  test("answers status in upstream's shape, ignoring unknown keys and nulls", async () => {
    const primary = { mode: "unconfigured", transport: null, url: "", tunnel: { running: false } };
    expect(await call({ operation: "status", url: null, later: 1 })).toEqual({
      ok: true,
      result: {
        primary: { ...primary, connection: { state: "disconnected" } },
        gateways: [],
        app: { version: VERSION, build: expect.any(String), profile: "default" },
      },
    });
  });

  test("checks the signature over the text as it was sent", async () => {
    expect(await send(envelope(token(), '{ "operation": "gateway.list", "url": "a\\/b" }'))).toEqual({
      ok: true,
      result: [],
    });
  });

  test("refuses a wrong token, a stale or future time, a bad nonce and a replay", async () => {
    const used = envelope(token(), STATUS);
    expect((await send(used)).ok).toBe(true);
    for (const request of [
      used,
      envelope("another token", STATUS),
      envelope(token(), STATUS, { ts: Date.now() - 60_000 }),
      envelope(token(), STATUS, { ts: Date.now() + 60_000 }),
      envelope(token(), STATUS, { nonce: "" }),
      envelope(token(), STATUS, { nonce: "n".repeat(129) }),
      { ...envelope(token(), STATUS), requestJson: '{"operation":"primary.clear"}' },
    ])
      expect(await codeOf(send(request))).toBe("authentication_failed");
  });

  test("refuses what it does not understand, and serves the next request", async () => {
    for (const line of ["{", "[]", '{"operation":"status"}', "x".repeat(65_536), envelope(token(), "not JSON")])
      expect(await codeOf(send(line))).toBe("invalid_request");
    for (const request of [
      {},
      { operation: "constructor" },
      { operation: "approvals.pending" },
      { operation: "status", remotePort: "22" },
      { operation: "primary.set", mode: "remote", transport: "direct", url: "ws://127.0.0.1:1" },
      { operation: "primary.set", mode: "local", url: "ws://127.0.0.1:1" },
      { operation: "primary.set", transport: "direct", url: "ws://127.0.0.1:1", sshTarget: "host" },
      { operation: "gateway.add", name: " ", url: "ws://127.0.0.1:1", token: "t" },
      { operation: "gateway.remove" },
    ])
      expect([request, await codeOf(call(request))]).toEqual([request, "invalid_request"]);
    expect((await call({ operation: "status" })).ok).toBe(true);
  });

  test("lets one change run at a time, and reads go on meanwhile", async () => {
    const dialled = Promise.withResolvers<void>();
    using silent = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open: () => dialled.resolve(), data() {} } });
    const adding = call({
      operation: "gateway.add",
      name: "Slow",
      url: `ws://127.0.0.1:${silent.port}`,
      token: "t0ken",
    });
    await dialled.promise;
    expect(await codeOf(call({ operation: "primary.clear" }))).toBe("busy");
    expect((await call({ operation: "gateway.list" })).result).toMatchObject([{ name: "Slow" }]);
    silent.stop(true);
    expect((await adding).result.connection).toEqual({ state: "disconnected", error: expect.any(String) });
    expect((await call({ operation: "gateway.remove", idOrName: "slow" })).ok).toBe(true);
  });

  test("reads the token file for every request", async () => {
    const old = token();
    writeFileSync(tokenPath, "replaced\r\n");
    expect(await codeOf(send(envelope(old, STATUS)))).toBe("authentication_failed");
    expect((await send(envelope("replaced", STATUS))).ok).toBe(true);
    chmodSync(tokenPath, 0o644);
    expect(await codeOf(send(envelope("replaced", STATUS)))).toBe("authentication_failed");
    expect(await product.cli(["status"])).toMatchObject({ exitCode: 3, stderr: expect.stringContaining("0600") });
  });
});

test.each([
  ["readable by others", (path) => writeFileSync(path, "token", { mode: 0o644 })],
  ["empty", (path) => writeFileSync(path, "\n", { mode: 0o600 })],
  ["too long", (path) => writeFileSync(path, "t".repeat(257), { mode: 0o600 })],
  ["a symlink", (path, other) => symlinkSync(other, path)],
  ["a hard link", (path, other) => linkSync(other, path)],
])("a token that is %s stops the start and is not repaired", async (_, plant) => {
  const product = newProduct();
  const [path, other] = [join(product.profile.profileDir, "mac-control.token"), join(product.home, "other")];
  mkdirSync(product.profile.profileDir, { mode: 0o700 });
  writeFileSync(other, "token", { mode: 0o600 });
  plant(path, other);
  const before = readFileSync(path, "utf8");
  expect(await product.cli(["daemon"])).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(path) });
  expect(readFileSync(path, "utf8")).toBe(before);
  expect(existsSync(join(product.profile.profileDir, "mac-control.sock"))).toBe(false);
});

test("the socket follows the profile and not the state directory, and goes with the exec socket", async () => {
  const stateDir = scratchDir();
  await using product = newProduct();
  const app = await product.startApp(["--headless", "--profile", "work"], { env: { OPENCLAW_STATE_DIR: stateDir } });
  const sockets = [join(product.home, ".openclaw-work/mac-control.sock"), join(stateDir, "exec-approvals.sock")];
  expect(sockets.map(existsSync)).toEqual([true, true]);
  const status = await product.cli(["status", "--json", "--no-launch"], { env: { OPENCLAW_PROFILE: "work" } });
  expect(JSON.parse(status.stdout).app.profile).toBe("work");
  expect((await product.cli(["status", "--no-launch"])).exitCode).toBe(2);
  expect(await product.cli(["daemon", "--profile", "work"])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("already running"),
  });
  await app.stop();
  expect(sockets.map(existsSync)).toEqual([false, false]);
});
