// The compiled app, with an allowlist that lets only `true` run. No sample names a host, so nothing is dialled.

import { afterAll, beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { controlSocketPath } from "../../src/api/control-wire.ts";
import { SOCKETS } from "../../src/api/operations.ts";
import { exchange } from "../../src/ipc/client.ts";
import { readControlToken } from "../../src/ipc/control-token.ts";
import { signEnvelope } from "../../src/ipc/envelope.ts";
import { MIB } from "../ipc/sockets.ts";
import { setRules } from "../policy/rules/support.ts";
import { askApp, socketOf } from "../support/exec.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { damaged, mistyped } from "../support/properties/json.ts";
import { rounds } from "../support/properties/rounds.ts";

/** How the runtime words a fault of ours. */
const UNHANDLED = /is not (an? |iterable)|Cannot (read|destructure)|call stack|SQLITE|too long|null bytes/;

const product = newProduct();
const send = async (path, message) =>
  JSON.parse(await exchange({ path, request: JSON.stringify(message), maxReplyBytes: 16 * MIB }));

beforeAll(async () => {
  const allowlist = [{ pattern: "true" }, { pattern: "uname", argPattern: "^(a+)+$" }];
  await setPolicy(product, {
    agents: { main: { security: "allowlist", ask: "off", allowlist } },
    defaults: { security: "deny" },
  });
  setRules(product.profile, [{ decision: "deny", argv: ["git", "push"] }]);
  await product.startApp();
});
afterAll(() => product[Symbol.asyncDispose]());

test("any signed exec request is run, refused or called invalid", async () => {
  const { path, token } = await socketOf(product);
  const usual = {
    cwd: product.home,
    agentId: "main",
    env: { LANG: "C" },
    timeoutMs: 9000,
    sessionKey: "s",
    runId: "r",
  };
  const plan = { argv: ["true"], commandText: "true", mutableFileOperand: { argvIndex: 0, path: "a", sha256: "b" } };
  const samples = [
    { ...usual, command: ["true", "a"], rawCommand: "true a", skillBins: ["a"], needsScreenRecording: false },
    { ...usual, command: ["sh", "-c", "true && true"] },
    { command: ["true"], agentId: "main", approvalSource: "ask-fallback", systemRunPlan: { ...plan, agentId: "main" } },
  ];
  const outcomes = new Set();
  const property = fc.asyncProperty(mistyped(damaged(samples)), async (request) => {
    const reply = await send(path, { type: "exec", ...signEnvelope(token, request) });
    outcomes.add(reply.ok || reply.error.code);
    expect(reply.error?.reason, reply.error?.message).not.toBe("failed");
  });
  for (const round of rounds(250)) await fc.assert(property, round);
  expect(outcomes).toEqual(new Set([true, "INVALID_REQUEST", "UNAVAILABLE"]));
});

const CONTROL = [
  { operation: "status", deadline: 1e10 },
  { operation: "gateway.list" },
  { operation: "gateway.remove", idOrName: "a" },
  { operation: "gateway.reconnect", idOrName: "a", deadline: 1e10 },
  { operation: "gateway.add", name: "a", token: "t", browser: false },
  { operation: "primary.set", mode: "remote", transport: "direct", token: "t", remotePort: 1, tlsFingerprint: "a" },
];
const ADMIN = [
  ...["jobs.list", "approvals.pending", "app.describe", "node.status"].map((operation) => ({ operation })),
  ...["jobs.follow", "jobs.cancel"].map((operation) => ({ operation, id: 1 })),
  { operation: "approvals.answer", id: "a", decision: "allow-once" },
  { operation: "permissions.request", name: "camera" },
  { operation: "selftest.try", ability: "a" },
];

test.each([
  ["control", controlSocketPath, CONTROL],
  ["admin", SOCKETS.admin.pathIn, ADMIN],
])("any signed %s request gets a result or an error meant for its caller", async (_name, pathIn, samples) => {
  const path = pathIn(product.profile.profileDir);
  const outcomes = new Set();
  const property = fc.asyncProperty(mistyped(damaged(samples)), async (request) => {
    const { ok, error } = await send(path, signEnvelope(readControlToken(path), request));
    outcomes.add(ok);
    if (!ok) expect(error.message).not.toMatch(UNHANDLED);
    expect(error?.code, error?.message).not.toBe("operation_failed");
  });
  for (const round of rounds(400)) await fc.assert(property, round);
  expect(outcomes).toEqual(new Set([true, false]));
});

const nested = (open, close, depth) => `A=1 ${open.repeat(depth)}true${close.repeat(depth)}`;

test.each([
  ["nearly 4 MiB of commands", "true;".repeat(800_000)],
  ["too many commands", "true;".repeat(1001)],
  ["10,000 parentheses", nested("( ", " )", 10_000)],
  ["300,000 substitutions", nested("$(", ")", 300_000)],
  ["30,000 function heads", `${"f() ".repeat(30_000)}true A=1`],
  ["a sum of 30,000 terms", `A=$((${"1+".repeat(30_000)}1))`],
  ["a name longer than any file's", "a".repeat(30_000)],
  ["an argument that makes a stored argPattern backtrack", `uname ${"a".repeat(500_000)}!`],
])("shell text with %s is refused by policy, and the app goes on serving", async (_name, text) => {
  expect((await askApp(product, ["sh", "-c", text])).error).toMatchObject({ refusal: expect.any(String) });
  expect(await askApp(product, ["true"])).toMatchObject({ ok: true, payload: { exitCode: 0 } });
});
