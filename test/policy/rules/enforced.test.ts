import { expect, test } from "bun:test";
import { AnsweredHere } from "../../../src/app/prompts/answered-here.ts";
import { pairedNode } from "../../node/support.ts";
import { askApp, traced } from "../../support/exec.ts";
import { sharedGateway } from "../../support/gateway.ts";
import { execCall } from "../../support/harness/upstream/scripted-model.ts";
import { appInTerminal, QUESTION } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { setRules } from "./support.ts";

const FULL = { defaults: { security: "full", ask: "off" } };
const RULES = [
  { decision: "deny", argv: ["git", "push"], reason: "I push myself" },
  { decision: "ask", argv: ["expr"] },
];

test("under full/off the real agent is stopped by a deny rule, and its owner is asked once for an ask rule", async () => {
  const { gateway, operator, model } = await sharedGateway();
  const remote = { transport: "direct", url: gateway.url, token: gateway.token };
  await using app = await appInTerminal(FULL, undefined, { gateway: { mode: "remote", remote } });
  const { product } = app;
  setRules(product.profile, RULES);
  const displayName = `rules-${crypto.randomUUID()}`;
  product.startNodeHost({ gateway, displayName });
  const { nodeId } = await operator.waitForNode(displayName);
  // The Gateway fails calls to any node while it records a new one, and the app is one too.
  const status = async () => JSON.parse((await product.cli(["status", "--json"])).stdout);
  await operator.waitForNode(await waitFor("the app's node", async () => (await status()).node?.id));

  const before = traced();
  const lines = [`touch ${before.path} && git -C . push`, "expr 40 + 2", "for n in 4; do $(echo expr) $n + 3; done"];
  const turn = model.runTurn(
    operator,
    lines.map((line) => execCall(nodeId, line, { workdir: product.home })),
  );
  expect(await app.until(QUESTION)).toContain("rule 2 in rules.json5");
  expect(JSON.stringify(await operator.request("exec.approval.list"))).toContain("expr 40 + 2");
  app.type("o\r");
  expect(await app.answer("o")).toContain("for n in 4");
  expect((await turn).results).toEqual(
    [/rule 1 .*I push myself/, /^42$/m, /^7$/m].map((text) => expect.stringMatching(text)),
  );
  expect(before.ran()).toBe(false);

  // An approval from elsewhere is not the owner's answer.
  const command = ["expr", "1", "+", "1"];
  const { plan } = await operator.invoke(nodeId, "system.run.prepare", { command, cwd: product.home, agentId: "main" });
  const reply = askApp(product, plan.argv, { systemRunPlan: plan, approvalDecision: "allow-once", runId: "elsewhere" });
  await app.answer("d");
  expect(await reply).toMatchObject({ ok: false, error: { reason: "user-denied" } });

  setRules(product.profile, "{rules: [\n  oops]}");
  expect((await askApp(product, ["true"])).error.message).toMatch(/rules\.json5.* line 2, column \d/);
  setRules(product.profile, []);
  expect((await askApp(product, command)).payload.stdout).toBe("2\n");
});

test("in local mode nobody can be asked", async () => {
  await using node = await pairedNode({ policy: FULL, execHost: "local" });
  setRules(node.product.profile, RULES);
  const invoke = (name, ...command) => node.operator.invoke(node.nodeId, name, { command });
  for (const name of ["system.run.prepare", "system.run"]) {
    await expect(invoke(name, "git", "push")).rejects.toThrow(/I push myself/);
    await expect(invoke(name, "expr", "1")).rejects.toThrow(/approval required/);
  }
  expect(await invoke("system.run", "echo", "git push")).toMatchObject({ stdout: "git push\n" });
});

test("an answer vouches once, for the plan and the variables that were shown", () => {
  const answered = new AnsweredHere();
  const plan = { argv: ["expr", "1"], cwd: "/a" };
  answered.remember("yes", { decision: "allow-once", plan, shown: { variables: ["A"] } });
  answered.remember("no", { decision: "deny", plan, shown: { variables: ["A"] } });
  const run = { runId: "yes", plan, approval: { kind: "allow-once", snapshot: {} }, env: { A: "" } };
  const others = [{ runId: "no" }, { plan: { ...plan, cwd: "/b" } }, { env: { B: "" } }, { approval: undefined }];
  expect(others.filter((change) => answered.redeem({ ...run, ...change }))).toEqual([]);
  expect([answered.redeem(run), answered.redeem(run)]).toEqual([true, false]);
});
