import { afterAll, beforeAll, expect, test } from "bun:test";
import { realpathSync } from "node:fs";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { json, pending, watchIn } from "../../policy/grants/support.ts";
import { type AppNode, startAppNode } from "../../support/app-node.ts";
import { startDisplay, type TestDisplay } from "../../support/display.ts";
import { ASK_ON_MISS } from "../../support/exec.ts";
import { setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { writeSettings } from "../../support/settings.ts";
import { QUESTION } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { PROMPT_PROGRAMS, promptOn } from "./window.ts";

describeWith([...PROMPT_PROGRAMS, "dunst", "notify-send"], "approvals of the real Gateway that nobody answers", () => {
  let display: TestDisplay;
  let node: AppNode;
  beforeAll(async () => {
    display = await startDisplay();
    display.start(["dunst"]);
    node = await startAppNode({ env: display.env });
    const allowlist = [{ pattern: realpathSync("/bin/uname") }];
    await setPolicy(node.product, { ...ASK_ON_MISS, agents: { main: { allowlist } } });
  });
  afterAll(async () => {
    await node?.stop();
    await display?.stop();
  });

  async function request(argv, fields = {}) {
    const id = crypto.randomUUID();
    const plan = { argv, commandText: argv.join(" "), cwd: node.product.home, agentId: "main", sessionKey: id };
    const subject = { host: "node", nodeId: node.nodeId, systemRunPlan: plan };
    const delivery = { twoPhase: true, requireDeliveryRoute: false, timeoutMs: 1_800_000 };
    await node.operator.request("exec.approval.request", { id, ...subject, ...delivery, ...fields });
    return id;
  }
  const promptsLast = (seconds) => writeSettings(node.product.profile, { "approvals.timeoutSeconds": seconds });
  const listedAsMissed = (id) =>
    waitFor(`${id} to be missed`, async () => {
      const list = await json(node.product, "approvals", "pending");
      return list.find?.(({ sessionKey, missed }) => sessionKey === id && missed);
    });
  async function miss(fields = {}, argv = ["expr", "length", "abc"]) {
    promptsLast(0.05);
    const id = await request(argv, fields);
    return { id, listed: await listedAsMissed(id) };
  }
  const decisionOn = async (id) => (await node.operator.request("exec.approval.waitDecision", { id })).decision;
  const denyElsewhere = (id) => node.operator.request("exec.approval.resolve", { id, decision: "deny" });
  const endsOf = (id) =>
    waitFor(`the end of ${id}`, async () => {
      const records = await json(node.product, "audit");
      const waits = records.filter(({ kind, reason }) => kind === "wait" && reason.includes(id));
      return waits.at(-1)?.durationMs !== undefined && waits.map(({ outcome }) => outcome);
    });
  const configure = (gateway) => writePrivateFile(node.product.profile.configPath, JSON.stringify({ gateway }));
  const connect = () =>
    node.product.cli(["primary", "set", "--direct-url", node.gateway.url, "--token-stdin"], {
      stdin: node.gateway.token,
    });

  test("it stays listed until its real expiry, the owner is told, and answering needs the setting", async () => {
    const { product } = node;
    const { id, listed } = await miss();
    expect(listed.expiresAtMs - Date.now()).toBeWithin(1_500_000, 1_800_001);
    expect(listed.offers.map(({ scope }) => scope)).toContain("subcommand");
    expect((await product.cli(["approvals", "pending"])).stdout).toContain("Its prompt was missed");
    const notice = await waitFor("the notification", async () => {
      await display.run(["dunstctl", "close-all"]);
      return JSON.parse(await display.run(["dunstctl", "history"])).data[0][0];
    });
    expect(notice.body.data).toContain("approvals pending");
    expect(notice.body.data + node.app.output()).not.toContain("length abc");

    expect((await json(product, "approvals", "allow", listed.id)).error.code).toBe("approvals_off");
    writeSettings(product.profile, { "approvals.terminal": true });
    const { grant } = await json(product, "approvals", "allow", listed.id, "--scope", "subcommand", "--for", "1m");
    expect(await decisionOn(id)).toBe("allow-once");
    expect(await endsOf(id)).toEqual(["answered here"]);
    await json(product, "grants", "revoke", grant.id);
  });

  test("it ends when another approver answers, and when it expires", async () => {
    const { id } = await miss();
    await denyElsewhere(id);
    expect(await endsOf(id)).toEqual(["answered elsewhere"]);
    expect(await endsOf(await request(["id"], { timeoutMs: 2000 }))).toEqual(["expired"]);
    await pending(node.product, 0);
  });

  test("a reconnect makes no second record, and ends the wait for one that went meanwhile", async () => {
    const [kept, gone] = [await miss(), await miss()];
    await node.product.cli(["primary", "clear"]);
    await pending(node.product, 0);
    await denyElsewhere(gone.id);
    await connect();
    await json(node.product, "approvals", "deny", (await listedAsMissed(kept.id)).id);
    expect([await endsOf(kept.id), await endsOf(gone.id)]).toEqual([["answered here"], ["connection lost"]]);
  });

  test("watch asks about a missed one, and puts a new request before it", async () => {
    const { id } = await miss({}, ["id", "older"]);
    await using watch = watchIn(node.product);
    expect(await watch.until(QUESTION)).toMatch(/older.*Time left +(29|30) min/s);
    promptsLast(120);
    const newer = await request(["id", "newer"]);
    for (const word of ["newer", "older"]) {
      expect(await watch.until(QUESTION)).toContain(word);
      watch.type(word === "newer" ? "o\r" : "d\r");
    }
    expect([await decisionOn(newer), await decisionOn(id)]).toEqual(["allow-once", "deny"]);
  });

  test("synthetic input works meanwhile, and after it only an answer given with input closed counts", async () => {
    await node.paired();
    const press = () => node.invoke("computer.act", { action: "key", keys: "shift" }).catch(() => undefined);
    const { id, listed } = await miss();
    await waitFor("input to open", press);
    promptsLast(120);
    expect((await json(node.product, "approvals", "allow", listed.id)).error.message).toContain("does not count");
    expect(await press()).toBeUndefined();
    expect((await json(node.product, "approvals", "allow", listed.id)).error.code).toBe("not_found");
    const prompt = await promptOn(display);
    await json(node.product, "approvals", "deny", (await pending(node.product))[0].id);
    await prompt.gone();
    expect(await decisionOn(id)).toBe("deny");
  });

  test("a listed command is answered unasked only for this machine's own Gateway, and not under ask: always", async () => {
    const { gateway, product } = node;
    await denyElsewhere((await miss({}, ["uname"])).id);
    configure({ mode: "local", port: gateway.port, auth: { mode: "token", token: gateway.token } });
    expect(await waitFor("mode local", async () => (await json(product, "primary", "show")).mode === "local")).toBe(
      true,
    );
    expect(await decisionOn(await request(["uname"]))).toBe("allow-once");
    const answers = (await json(product, "audit")).filter(({ kind }) => kind === "answer");
    expect(answers.at(-1)).toMatchObject({ command: "uname", reason: "allow-once, by the allowlist" });
    await denyElsewhere((await miss({ ask: "always" }, ["uname"])).id);
    await denyElsewhere((await miss({}, ["id"])).id);
  });

  test("the app's stop ends the wait", async () => {
    const { id } = await miss();
    await node.app.stop();
    await denyElsewhere(id);
    expect(await endsOf(id)).toEqual(["connection lost"]);
  });
});
