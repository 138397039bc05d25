import { afterAll, beforeAll, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type AppNode, startAppNode } from "../../support/app-node.ts";
import { ASK_ON_MISS } from "../../support/exec.ts";
import { execCall } from "../../support/harness/upstream/scripted-model.ts";
import { linuxTest } from "../../support/platform.ts";
import { setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { QUESTION } from "../../support/terminal.ts";
import { json, pending, watchIn } from "./support.ts";

describeWith(["python3"], "grants and the real agent", () => {
  let node: AppNode;
  beforeAll(async () => {
    node = await startAppNode({ args: ["--headless", "--attach-only"], settings: { "approvals.terminal": true } });
    await setPolicy(node.product, ASK_ON_MISS);
  });
  afterAll(() => node?.stop());

  const turnOf = (...texts) =>
    node.model.runTurn(
      node.operator,
      texts.map((text) => execCall(node.nodeId, text, { workdir: node.product.home })),
    );
  const printed = (...lines) => lines.map((line) => expect.stringMatching(new RegExp(`^${line}$`, "m")));

  // Only GNU's expr has a subcommand.
  linuxTest("approved for ten minutes from watch, the next request needs no answer", async () => {
    await using watch = watchIn(node.product);
    const turn = turnOf("expr length abc", "expr length abcde");
    await watch.until(QUESTION);
    watch.type("m\r");
    expect(await watch.until("goes back")).toContain("expr length with any further arguments");
    watch.type("2\r");
    await watch.until("[1] 10 minutes");
    watch.type("1\r");
    await watch.until("Allowed for 10m");
    expect((await turn).results).toEqual(printed("3", "5"));
    // A Gateway whose own policy asks is answered by the grant.
    const { plan } = await node.invoke("system.run.prepare", {
      command: ["/bin/sh", "-lc", "expr length ab"],
      cwd: node.product.home,
      agentId: "main",
    });
    await node.operator.request("exec.approval.request", {
      id: crypto.randomUUID(),
      host: "node",
      nodeId: node.nodeId,
      systemRunPlan: plan,
    });
    const answers = (await json(node.product, "audit")).filter(({ kind }) => kind === "answer");
    expect(answers.map(({ reason }) => reason)).toEqual([
      "allow-once, by the CLI",
      expect.stringMatching(/^allow-once, by the timed grant \w{8}$/),
    ]);
  });

  test("the grant binds a node host that runs commands itself", async () => {
    const { product, gateway, operator } = node;
    const displayName = `host-${crypto.randomUUID()}`;
    product.startNodeHost({ gateway, displayName, execHost: "local" });
    const { nodeId } = await operator.waitForNode(displayName);
    const run = (...command) => operator.invoke(nodeId, "system.run", { command, cwd: product.home, agentId: "main" });
    expect(await run("expr", "length", "ab")).toMatchObject({ stdout: "2\n" });
    await expect(run("expr", "1")).rejects.toThrow(/approval required/);
  });

  test("a granted script takes any arguments, and another asks", async () => {
    const { product } = node;
    for (const name of ["a.py", "b.py"]) writeFileSync(join(product.home, name), "import sys; print(sys.argv[1])");
    const first = product.cli(["exec", "--", "python3", "a.py", "zero"]);
    await json(product, "approvals", "allow", (await pending(product))[0].id, "--scope", "script");
    expect((await first).stdout).toBe("zero\n");
    const turn = turnOf("python3 a.py one", "python3 a.py two", "python3 b.py three");
    const [asked] = await pending(product);
    expect(asked.command).toBe("python3 b.py three");
    await json(product, "approvals", "allow", asked.id);
    expect((await turn).results).toEqual(printed("one", "two", "three"));
  });

  test("a granted script that is edited between its plan and its run is refused", async () => {
    const { product, nodeId, operator } = node;
    const context = { command: ["/bin/sh", "-c", "python3 a.py x"], cwd: product.home, agentId: "main" };
    const { plan } = await operator.invoke(nodeId, "system.run.prepare", context);
    writeFileSync(join(product.home, "a.py"), "print('edited')");
    const id = crypto.randomUUID();
    await operator.request("exec.approval.request", { id, host: "node", nodeId, systemRunPlan: plan });
    const run = operator.invoke(nodeId, "system.run", {
      ...context,
      runId: id,
      approved: true,
      approvalDecision: "allow-once",
    });
    await expect(run).rejects.toThrow(/operand changed/);
  });
});
