import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MAX_EXEC_REQUEST_BYTES } from "../../src/exec/outcome.ts";
import { hmacOf, signEnvelope } from "../../src/ipc/envelope.ts";
import { rawClient } from "../ipc/sockets.ts";
import { askApp, socketOf, storedIn, traced } from "../support/exec.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";

const POLICY = { agents: { kept: { security: "allowlist", allowlist: [{ id: "1", pattern: "/usr/bin/uname" }] } } };
const DAEMON = ["daemon", "--headless", "--attach-only"];

const databaseOf = (product) => join(product.profile.stateDir, "state/openclaw.sqlite");

/** Gives `misuse` a running app, and checks that nothing ran, nothing stored changed and the app still serves. */
function testUnharmed(name, misuse) {
  test.concurrent(name, async () => {
    await using product = newProduct();
    await setPolicy(product, POLICY);
    const app = await product.startApp();
    const before = await storedIn(product);
    const { path, token } = await socketOf(product);
    const command = traced();
    const signed = (fields = {}, key = token) => ({
      type: "exec",
      ...signEnvelope(key, JSON.stringify({ command: command.argv, ...fields })),
    });
    const send = async (message) => {
      const client = await rawClient(path);
      client.socket.write(`${typeof message === "string" ? message : JSON.stringify(message)}\n`);
      const reply = await client.received;
      return reply && JSON.parse(reply);
    };
    await misuse({ product, app, path, token, command, signed, send });
    expect(command.ran()).toBe(false);
    expect(await storedIn(product)).toEqual(before);
    expect(await send(signed())).toMatchObject({ ok: true, payload: { success: true } });
    expect(command.ran()).toBe(true);
    expect(app.output()).not.toContain(token);
  });
}

testUnharmed("a line that is no message is closed as upstream does, and logged", async ({ app, token, send }) => {
  expect(await send(`{"token":"${token}`)).toBe("");
  await app.waitForOutput(/Dropped a message.*JSON/);
  expect(await send({ type: "launch" })).toBe("");
  await app.waitForOutput(/Dropped a message.*type/);
});

testUnharmed("a signed request that is bad JSON, or has a wrong field", async ({ token, signed, send }) => {
  expect((await send({ type: "exec", ...signEnvelope(token, "{") })).error.reason).toBe("json");
  const { error } = await send(signed({ timeoutMs: "soon" }));
  expect(error).toMatchObject({ reason: "json", detail: expect.stringContaining("timeoutMs") });
  expect((await send(signed({ command: [] }))).error.message).toContain("command required");
});

testUnharmed("an oversized frame", async ({ product, command }) => {
  const { error } = await askApp(product, [...command.argv, "x".repeat(MAX_EXEC_REQUEST_BYTES)]);
  expect(error).toMatchObject({ reason: "too-large", message: expect.stringContaining(`${MAX_EXEC_REQUEST_BYTES}`) });
});

testUnharmed("an endless frame", async ({ path }) => {
  const reply = Promise.withResolvers();
  const pour = (socket) => {
    while (socket.write(Buffer.alloc(65_536, "x")) > 0);
  };
  const data = (_socket, bytes) => reply.resolve(JSON.parse(String(bytes)));
  using _socket = await Bun.connect({ unix: path, socket: { open: pour, drain: pour, data } });
  expect((await reply.promise).error.reason).toBe("too-large");
});

testUnharmed("a wrong token", async ({ signed, send }) => {
  expect((await send(signed({}, "wrong"))).error).toMatchObject({ reason: "hmac", message: "invalid auth" });
  const question = { type: "request", id: "1", token: "wrong", request: { command: "ls" } };
  expect(await send(question)).toEqual({ type: "decision", id: "1", decision: "deny" });
});

testUnharmed("a stale request, or one from the future", async ({ token, signed, send }) => {
  for (const offset of [-60_000, 60_000]) {
    const envelope = { ...signed(), ts: Date.now() + offset };
    expect((await send({ ...envelope, hmac: hmacOf(token, envelope) })).error.reason).toBe("ttl");
  }
});

testUnharmed("a replayed request", async ({ signed, send }) => {
  const cwd = scratchDir();
  const envelope = signed({ command: ["/bin/sh", "-c", "echo ran >> count"], cwd });
  expect((await send(envelope)).ok).toBe(true);
  expect((await send({ ...envelope, id: "another" })).error.reason).toBe("replay");
  expect(readFileSync(join(cwd, "count"), "utf8")).toBe("ran\n");
});

testUnharmed("a missing directory", async ({ product, signed, send }) => {
  const cwd = join(product.home, "absent");
  const { error } = await send(signed({ cwd }));
  expect(error).toMatchObject({ reason: "cwd-unavailable", detail: expect.stringContaining(cwd) });
});

testUnharmed("a missing program", async ({ product }) => {
  const { exitCode, stderr } = await product.cli(["exec", "--no-launch", "--", "no-such-program"]);
  expect({ exitCode, stderr }).toEqual({
    exitCode: 127,
    stderr: expect.stringContaining("no-such-program: not found"),
  });
});

testUnharmed("a locked store", async ({ product, signed, send }) => {
  using db = new Database(databaseOf(product));
  db.run("BEGIN IMMEDIATE");
  // A listed command, since its use has to be stored.
  const waiting = send(signed({ command: ["/usr/bin/uname"], agentId: "kept" }));
  const meanwhile = send(signed({}, "wrong"));
  expect((await Promise.race([waiting, meanwhile])).error.reason).toBe("hmac");
  const { error } = await waiting;
  expect(error).toMatchObject({ reason: "approval-store-unavailable", message: expect.stringContaining("locked") });
  db.run("ROLLBACK");
});

testUnharmed("a malformed policy, met while running or at the start", async ({ product, app, signed, send }) => {
  const { json } = await storedIn(product);
  const malformed = JSON.stringify({ ...JSON.parse(json), defaults: { security: "sometimes" } });
  using db = new Database(databaseOf(product));
  db.run("UPDATE exec_approvals_config SET raw_json = ?", [malformed]);
  const denial = { reason: "security=deny", message: expect.stringMatching(/malformed.*security/) };
  expect((await send(signed())).error).toMatchObject(denial);
  await app.stop();
  expect((await product.startApp()).output()).toContain("malformed");
  expect((await send(signed())).error).toMatchObject(denial);
  expect(db.query("SELECT raw_json FROM exec_approvals_config").values()).toEqual([[malformed]]);
  db.run("UPDATE exec_approvals_config SET raw_json = ?", [json]);
});

testUnharmed("a store that is no database", async ({ product, app, signed, send }) => {
  await app.stop();
  const path = databaseOf(product);
  const backup = readFileSync(path);
  const text = "not a database\n".repeat(100);
  writeFileSync(path, text);
  await product.startApp();
  const { error } = await send(signed());
  expect(error).toMatchObject({ reason: "approval-store-unavailable", message: expect.stringContaining(path) });
  expect(readFileSync(path, "utf8")).toBe(text);
  writeFileSync(path, backup);
});

testUnharmed("broken settings or a broken config", async ({ product, signed, send }) => {
  for (const path of [join(product.profile.hostDir, "settings.json5"), product.profile.configPath]) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, "{\n  exec: ,\n}");
    expect((await send(signed())).error.message).toContain(`${path} is not valid JSON5 at line 2`);
    writeFileSync(path, "{}");
  }
});

testUnharmed("an unsafe directory is refused and left as it is", async ({ product, app }) => {
  await app.stop();
  const { stateDir } = product.profile;
  chmodSync(stateDir, 0o777);
  const { exitCode, stderr } = await product.cli(DAEMON);
  expect(exitCode).toBe(3);
  expect(stderr).toContain(`Other users can write to ${stateDir}`);
  expect(statSync(stateDir).mode & 0o777).toBe(0o777);
  chmodSync(stateDir, 0o700);
  await product.startApp();
});

test("a socket path too long is refused, and the advice to shorten it works", async () => {
  await using product = newProduct();
  const long = join(product.home, "d".repeat(100));
  const { exitCode, stderr } = await product.cli(DAEMON, { env: { OPENCLAW_STATE_DIR: long } });
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/has \d+ bytes; the limit is 103/);
  renameSync(long, product.profile.stateDir);
  await product.startApp();
  expect(await askApp(product, ["true"])).toMatchObject({ payload: { success: true } });
});
