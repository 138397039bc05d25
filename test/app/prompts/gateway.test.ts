import { afterAll, beforeAll, expect, spyOn, test } from "bun:test";
import { realpathSync } from "node:fs";
import { AnsweredHere } from "../../../src/app/prompts/answered-here.ts";
import { setRules } from "../../policy/rules/support.ts";
import { type AppNode, startAppNode } from "../../support/app-node.ts";
import { startDisplay, type TestDisplay } from "../../support/display.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import { nodeErrorOf } from "../../support/harness/upstream/operator.ts";
import { execCall } from "../../support/harness/upstream/scripted-model.ts";
import { setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";
import { BANNER, denyWithNote, PROMPT_PROGRAMS, promptOn, zenityOf } from "./window.ts";

describeWith(PROMPT_PROGRAMS, "the real Gateway's approvals", () => {
  let display: TestDisplay;
  let node: AppNode;
  beforeAll(async () => {
    display = await startDisplay();
    node = await startAppNode({ env: display.env });
    await setPolicy(node.product, ASK_ON_MISS);
  });
  afterAll(async () => {
    await node?.stop();
    await display?.stop();
  });

  async function request(word, fields = {}) {
    const id = crypto.randomUUID();
    const argv = ["echo", word];
    const plan = { argv, commandText: argv.join(" "), cwd: node.product.home, agentId: "main", sessionKey: id };
    const subject = { host: "node", nodeId: node.nodeId, systemRunPlan: plan };
    const delivery = { twoPhase: true, requireDeliveryRoute: false, timeoutMs: 60_000 };
    await node.operator.request("exec.approval.request", { id, ...subject, ...delivery, ...fields });
    return id;
  }
  const decisionOn = async (id) => (await node.operator.request("exec.approval.waitDecision", { id })).decision;
  const waiting = async () => (await node.operator.request("exec.approval.list")).map(({ id }) => id);
  const denyElsewhere = (id) => node.operator.request("exec.approval.resolve", { id, decision: "deny" });

  test.each(["the app's node", "the node host"])("the real agent's exec on %s waits for one click", async (which) => {
    const { gateway, operator, model, product } = node;
    let { nodeId } = node;
    if (which === "the node host") {
      const displayName = `host-${crypto.randomUUID()}`;
      product.startNodeHost({ gateway, displayName });
      ({ nodeId } = await operator.waitForNode(displayName));
    }
    const denied = traced();
    const steps = ["expr 40 + 2", `touch ${denied.path}`].map((text) =>
      execCall(nodeId, text, { workdir: product.home }),
    );
    const turn = model.runTurn(operator, steps);
    const first = await promptOn(display);
    expect(await first.text(/expr 40 \+ 2/)).toMatch(/^Session +agent:main:/m);
    await first.click("Allow once");
    const second = await promptOn(display);
    await second.text(/touch/);
    await second.click("Deny");
    expect((await turn).results).toEqual([expect.stringMatching(/^42$/m), expect.stringMatching(/denied/i)]);
    expect(denied.ran()).toBe(false);
  });

  test("the real agent reads the note on a denied approval, and nothing runs", async () => {
    const { operator, model, product, nodeId } = node;
    const denied = traced();
    using asked = spyOn(model, "complete");
    const turn = model.runTurn(operator, [execCall(nodeId, `touch ${denied.path}`, { workdir: product.home })]);
    await denyWithNote(display, "/reset and use staging");
    expect((await turn).results).toEqual([expect.stringContaining("user-denied")]);
    // Requests without tools are the Gateway's own.
    const seen = () => asked.mock.calls.flatMap(([{ tools, messages }]) => (tools ? JSON.stringify(messages) : []));
    const conversation = await waitFor("the note", () =>
      seen().find((text) => text.includes("My note: /reset and use staging")),
    );
    expect(conversation).toContain(denied.path);
    expect(denied.ran()).toBe(false);
  });

  test("the real agent reads the note on a prompt of our own in its tool's result", async () => {
    const { operator, model, product, nodeId } = node;
    const denied = traced();
    await setPolicy(product, { defaults: { security: "full", ask: "off" } });
    setRules(product.profile, [{ decision: "ask", argv: ["touch"] }]);
    const turn = model.runTurn(operator, [execCall(nodeId, `touch ${denied.path}`, { workdir: product.home })]);
    // Another approver's consent does not satisfy a rule, so the app asks by itself.
    await display.waitForWindow(BANNER);
    for (const id of await waiting()) await operator.request("exec.approval.resolve", { id, decision: "allow-once" });
    await waitFor("the first prompt to go", async () => (await display.findWindows(BANNER)).length === 0);
    await denyWithNote(display, "not today", ["Deny", "Allow once"]);
    const { results } = await turn;
    setRules(product.profile, []);
    await setPolicy(product, ASK_ON_MISS);
    expect(results).toEqual([expect.stringContaining("The owner says: not today")]);
    expect(denied.ran()).toBe(false);
  });

  test("only this machine's are shown, as their plans, and they close when another approver answers", async () => {
    const foreign = await request("foreign", { nodeId: "another-machine" });
    const context = { cwd: node.product.home, agentId: null, sessionKey: null };
    const systemRunPlan = { argv: ["echo", "planned"], commandText: "ls", ...context };
    const id = await request("", { command: "ls", systemRunPlan, env: { GREETING: "a secret" } });
    const prompt = await promptOn(display);
    const rows = (await prompt.text(/planned/)).split("\n");
    expect(rows.filter((row) => !row.startsWith("Why"))).toEqual([
      "Command    echo planned",
      "Sandbox    It will not be confined: it can do all that you can.",
      `Directory  ${node.product.home}`,
      `Program    ${realpathSync("/bin/echo")}`,
      "Sets       GREETING",
      expect.stringMatching(/^Time left {2}(1 min|\d\d s), until \d\d:\d\d:\d\d$/),
    ]);
    await denyElsewhere(id);
    await prompt.gone();
    expect(await waiting()).toContain(foreign);
    await denyElsewhere(foreign);
  });

  test("Always allow is offered only where the Gateway allows it", async () => {
    const limited = await request("limited", { ask: "always" });
    await (await promptOn(display, ["Deny", "Allow once"])).click("Allow once");
    expect(await decisionOn(limited)).toBe("allow-once");
    const free = await request("free");
    await (await promptOn(display)).click("Always allow");
    expect(await decisionOn(free)).toBe("allow-always");
  });

  test("an expired approval closes its prompt", async () => {
    const id = await request("brief", { timeoutMs: 3000 });
    await display.waitForWindow(BANNER);
    await waitFor("the prompt to close", async () => (await display.findWindows(BANNER)).length === 0);
    expect(await decisionOn(id)).toBeNull();
  });

  test("computer.act is refused while a prompt is open", async () => {
    const move = () => node.invoke("computer.act", { action: "key", keys: "shift" });
    const reply = askApp(node.product, traced().argv);
    const prompt = await promptOn(display);
    expect((await move().catch(nodeErrorOf)).message).toContain("approval prompt is open");
    await prompt.click("Deny");
    await reply;
    expect(await move()).toMatchObject({ ok: true });
  });

  test("a failed prompt and a lost connection resolve nothing, and the next connection asks again", async () => {
    const { app, product, gateway } = node;
    const id = await request("patient");
    await promptOn(display);
    process.kill(zenityOf(app).pid, "SIGKILL");
    await app.waitForOutput(new RegExp(`${id} unanswered: \\(prompt-failed\\)`));
    const connect = async () => {
      const args = ["primary", "set", "--direct-url", gateway.url, "--token-stdin"];
      expect(await product.cli(args, { stdin: gateway.token })).toMatchObject({ exitCode: 0 });
    };
    await connect();
    const listed = await promptOn(display);
    expect(await product.cli(["primary", "clear"])).toMatchObject({ exitCode: 0 });
    await listed.gone();
    expect(await waiting()).toContain(id);
    await connect();
    await (await promptOn(display)).click("Allow once");
    expect(await decisionOn(id)).toBe("allow-once");
  });
});

test("only the latest 256 answers are remembered", () => {
  const answered = new AnsweredHere();
  for (let id = 0; id <= 256; id++) answered.remember(`${id}`, { decision: "deny" });
  expect(["0", "1", "256"].map((id) => answered.get(id)?.decision)).toEqual([undefined, "deny", "deny"]);
});
