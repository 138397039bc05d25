import { expect, test } from "bun:test";
import { socketOf, stubbornFamily } from "../support/exec.ts";
import { callUpstreamSocketClient } from "../support/harness/upstream/node-host.ts";
import { newProduct } from "../support/product.ts";
import { appInTerminal } from "../support/terminal.ts";

async function callApp(product, call) {
  const { path, token } = await socketOf(product);
  return callUpstreamSocketClient({ socketPath: path, token, timeoutMs: 100_000, ...call });
}

test("upstream's socket client gets a result or a refusal from our app, and can cancel", async () => {
  await using product = newProduct();
  await product.startApp();
  const unset = { rawCommand: null, cwd: null, env: null, timeoutMs: null, agentId: null, approvalDecision: null };
  const request = { ...unset, command: ["/bin/sh", "-c", "echo öut; echo err >&2; exit 3"] };
  const payload = { exitCode: 3, timedOut: false, success: false, stdout: "öut\n", stderr: "err\n" };
  expect(await callApp(product, { request })).toEqual({ ok: true, payload });
  expect(await callApp(product, { request, token: "wrong" })).toMatchObject({ ok: false, error: { reason: "hmac" } });

  const family = stubbornFamily();
  const cancel = new AbortController();
  const call = callApp(product, { request: { command: family.argv }, signal: cancel.signal });
  await family.started();
  cancel.abort();
  expect(await call).toBeNull();
  await family.ended();
});

test("upstream's approval client gets the owner's decision, among those that it offers", async () => {
  await using app = await appInTerminal();
  const request = { command: "make deploy", allowedDecisions: ["allow-once", "deny"] };
  const decision = callApp(app.product, { kind: "approval", request });
  const prompt = await app.answer("o");
  expect(prompt).toContain("make deploy");
  expect(prompt).not.toContain("Always");
  expect(await decision).toBe("allow-once");
});
