import { expect, test } from "bun:test";
import { askApp, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { appInTerminal } from "../../support/terminal.ts";
import { nodeHostOf, refused } from "./support.ts";

/** What an unlisted command meets, as docs/exec-policy.md gives it. */
const UNLISTED = {
  deny: { off: "refused", "on-miss": "refused", always: "refused" },
  allowlist: { off: "refused", "on-miss": "asks", always: "asks" },
  full: { off: "runs", "on-miss": "runs", always: "asks" },
};
const CASES = Object.entries(UNLISTED).flatMap(([security, byAsk]) =>
  Object.entries(byAsk).flatMap(([ask, meets]) =>
    ["deny", "allowlist", "full"].map((askFallback) => ({ defaults: { security, ask, askFallback }, meets })),
  ),
);

test("with nobody to ask, an unlisted command runs only where the table says so", async () => {
  await using product = newProduct();
  await product.startApp();
  await using node = nodeHostOf(product);
  for (const { defaults, meets } of CASES) {
    await setPolicy(product, { defaults });
    const [plain, unanswered] = [traced(), traced()];
    await node.run(plain.argv);
    // What a Gateway sends when nobody answered its own prompt.
    const systemRunPlan = (await node.prepare(unanswered.argv)).payload?.plan;
    await node.run(unanswered.argv, { systemRunPlan, approvalSource: "ask-fallback" });
    const fallsBack = defaults.security === "full" && defaults.askFallback === "full";
    expect([defaults, plain.ran(), unanswered.ran()]).toEqual([defaults, meets === "runs", fallsBack]);
  }
});

test("with an approver, it waits exactly where the table asks, and the answer decides", async () => {
  await using app = await appInTerminal();
  for (const { defaults, meets } of CASES) {
    await setPolicy(app.product, { defaults });
    for (const key of ["d", "o"]) {
      const command = traced();
      const reply = askApp(app.product, command.argv);
      if (meets === "asks") await app.answer(key);
      await reply;
      expect([defaults, app.screen().includes(command.path), command.ran()]).toEqual([
        defaults,
        meets === "asks",
        meets === "runs" || (meets === "asks" && key === "o"),
      ]);
    }
  }
});

test("under full/off a hundred commands raise no prompt, and the layer that is tightened is named", async () => {
  const open = { security: "full", ask: "off" };
  const policy = { defaults: open, agents: { "*": open, main: open } };
  await using app = await appInTerminal(policy, undefined, { tools: { exec: open } });
  const { product } = app;
  for (let count = 0; count < 100; count++)
    expect((await askApp(product, ["echo", `${count}`])).payload.stdout).toBe(`${count}\n`);
  expect(app.screen()).not.toContain("allow this command");

  async function expectAsksBecauseOf(layer) {
    expect((await product.cli(["policy", "check", "--", "id"])).stdout).toMatch(
      `Verdict\task\nSandbox\tnot confined\nDecided by\t${layer}`,
    );
    const reply = askApp(product, ["id"]);
    await app.answer("d");
    expect(await reply).toMatchObject(refused("user-denied"));
  }
  await setPolicy(product, { ...policy, agents: { main: { ask: "always" } } });
  await expectAsksBecauseOf("agents.main");
  await setPolicy(product, policy);
  await Bun.write(product.profile.configPath, '{ tools: { exec: { ask: "always" } } }');
  await expectAsksBecauseOf("tools.exec in openclaw.json");
});

test("a guessed policy key is reported by name", async () => {
  await using product = newProduct();
  await Bun.write(product.profile.configPath, "{ tools: { exec: { autoApprove: true } } }");
  for (const command of [["policy", "show"], ["doctor"]])
    expect((await product.cli(command)).stdout).toContain("tools.exec.autoApprove");
  await Bun.write(`${product.profile.hostDir}/settings.json5`, '{ "approvals.skip": true }');
  expect((await product.cli(["settings", "list"])).stderr).toContain('"approvals.skip" is not a setting');
});
