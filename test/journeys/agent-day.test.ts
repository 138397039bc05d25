// The real Gateway's agent sends each command. Only the language model is scripted.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { DAY_PATH, day, layOutProject, outputOf, printedByShell } from "../support/agent-day.ts";
import { type AppNode, startAppNode } from "../support/app-node.ts";
import { ASK_ON_MISS } from "../support/exec.ts";
import { execCall } from "../support/harness/upstream/scripted-model.ts";
import { setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";

const TURN_MS = 240_000;

describeWith(["python3"], "an agent's day under an allowlist", () => {
  let node: AppNode;
  let expected: string[];
  beforeAll(async () => {
    node = await startAppNode({ args: ["--headless", "--attach-only"], env: { PATH: DAY_PATH } });
    await setPolicy(node.product, { ...ASK_ON_MISS, agents: { main: { allowlist: day.listed } } });
    expected = await printedByShell(join(node.product.home, "by-shell"), node.product.env);
  });
  afterAll(() => node?.stop());

  async function nodeHost() {
    const displayName = `day-${crypto.randomUUID()}`;
    node.product.startNodeHost({ gateway: node.gateway, displayName });
    return (await node.operator.waitForNode(displayName)).nodeId;
  }

  test.each([
    ["the app's node", async () => node.nodeId],
    ["the node host", nodeHost],
  ])(
    "through %s, 36 commands run unasked and 20 ask once",
    async (name, connect) => {
      const nodeId = await connect();
      const workdir = layOutProject(join(node.product.home, name), node.product.env);
      const approver = node.operator.answerApprovals("allow-once");
      const calls = day.commands.map(({ command }) => execCall(nodeId, command, { workdir }));
      const { results } = await node.model.runTurn(node.operator, calls, TURN_MS).finally(approver.stop);

      const asks = day.commands.filter(({ expect }) => expect === "asks").map(({ command }) => command);
      expect(approver.seen.map(({ request }) => request.systemRunPlan.argv[2])).toEqual(asks);
      expect([day.commands.length - asks.length, asks.length]).toEqual([36, 20]);
      expect(results.map((result) => outputOf(result, workdir))).toEqual(expected);
    },
    TURN_MS,
  );

  test("with no approver a listed command runs, unless the Gateway's own policy is stricter", async () => {
    const ask = (caller) =>
      node.invoke("system.run.prepare", { command: ["/bin/sh", "-lc", "ls"], cwd: "/", agentId: "main", ...caller });
    expect((await ask({ security: "full", ask: "off" })).execPolicy).toEqual({ security: "full", ask: "off" });
    expect((await ask({ security: "allowlist", ask: "off" })).execPolicy).toEqual({
      security: "allowlist",
      ask: "on-miss",
    });

    const approver = node.operator.answerApprovals("deny");
    const calls = [{}, { ask: "always" }].map((stricter) =>
      execCall(node.nodeId, "echo listed", { workdir: "/", ...stricter }),
    );
    const { results } = await node.model.runTurn(node.operator, calls).finally(approver.stop);
    expect(results).toEqual([expect.stringMatching(/^listed$/m), expect.stringContaining("denied")]);
    expect(approver.seen).toHaveLength(1);
  });
});
