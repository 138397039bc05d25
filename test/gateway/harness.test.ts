import { expect, test } from "bun:test";
import { join } from "node:path";
import { callUpstreamSocketClient, startUpstreamNodeHost } from "../../scripts/upstream/node-host.ts";
import { nodeErrorOf } from "../../scripts/upstream/operator.ts";
import { execCall } from "../../scripts/upstream/scripted-model.ts";
import { sharedGateway } from "../support/gateway.ts";
import { scratchDir } from "../support/scratch.ts";

test("the real agent runs scripted commands on upstream's node host, with and without approval", async () => {
  const { gateway, operator, model } = await sharedGateway();
  const name = "upstream-local";
  const host = await startUpstreamNodeHost({ gateway, stateDir: scratchDir(), displayName: name });
  try {
    const { nodeId } = await operator.waitForNode(name);
    const { results } = await model.runTurn(operator, [
      execCall(name, "echo $((6 * 7))"),
      ([first]) => execCall(name, `echo $((${first.trim().split("\n").at(-1)} + 1))`),
    ]);
    expect(results).toEqual([expect.stringMatching(/^42$/m), expect.stringMatching(/^43$/m)]);

    const { hash } = await operator.request("exec.approvals.node.get", { nodeId });
    const file = { version: 1, defaults: { security: "allowlist", ask: "on-miss", askFallback: "deny" } };
    await operator.request("exec.approvals.node.set", { nodeId, baseHash: hash, file });
    const refusal = await operator.runOnNode(nodeId, ["/bin/echo", "hi"], { approval: "never" }).catch(nodeErrorOf);
    expect(refusal.message).toContain("approval required");
    expect(await operator.runOnNode(nodeId, ["/bin/echo", "hi"])).toMatchObject({ exitCode: 0, stdout: "hi\n" });

    const approvals = operator.answerApprovals("allow-once");
    const approved = await model.runTurn(operator, [execCall(name, "echo approved")]).finally(approvals.stop);
    expect(approvals.seen).toMatchObject([{ request: { nodeId } }]);
    expect(approved.results).toEqual([expect.stringMatching(/^approved$/m)]);
  } finally {
    await host.stop();
  }
}, 300_000);

test("upstream's socket client is called, and can be cancelled", async () => {
  const socketPath = join(scratchDir(), "s.sock");
  const cancel = new AbortController();
  const answer = { type: "exec-res", ok: true, payload: { stdout: "from the stand-in" } };
  const data = (socket, bytes) => (bytes.includes("hang") ? cancel.abort() : socket.end(`${JSON.stringify(answer)}\n`));
  using _server = Bun.listen({ unix: socketPath, allowHalfOpen: true, socket: { data, end() {} } });
  const call = (command) =>
    callUpstreamSocketClient({
      socketPath,
      token: "t",
      request: { command },
      timeoutMs: 600_000,
      signal: cancel.signal,
    });
  expect(await call(["true"])).toEqual({ ok: true, payload: answer.payload });
  expect(await call(["hang"])).toBeNull();
}, 120_000);
