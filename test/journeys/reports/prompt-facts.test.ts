import { expect, test } from "bun:test";
import { PROMPT_PROGRAMS, promptOn, zenityOf } from "../../app/prompts/window.ts";
import { json } from "../../policy/grants/support.ts";
import { startDisplay } from "../../support/display.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { appInTerminal } from "../../support/terminal.ts";
import { nodeHostOf, refused } from "./support.ts";

test("each prompt shows its own agent, session, directory and whole command", async () => {
  await using app = await appInTerminal();
  await using node = nodeHostOf(app.product);
  const requests = ["home", "work"].map((agentId) => ({
    agentId,
    sessionKey: `agent:${agentId}:chat`,
    cwd: scratchDir(),
    command: ["echo", agentId.repeat(200)],
  }));
  const replies = requests.map(({ command, ...fields }) => node.run(command, fields));
  const prompts = [await app.answer("d"), await app.answer("d")];
  await Promise.all(replies);
  for (const { agentId, sessionKey, cwd, command } of requests) {
    const [own, ...others] = prompts.filter((prompt) => prompt.includes(command.join(" ")));
    expect(others).toEqual([]);
    expect(own).toMatch(new RegExp(`Directory +${cwd}\\s.*Agent +${agentId}\\s+Session +${sessionKey}\\s`, "s"));
  }
});

describeWith(PROMPT_PROGRAMS, "a window", () => {
  test("that dies, one that is denied and one that expires differ in the result and in the audit", async () => {
    const display = await startDisplay();
    await using _display = { [Symbol.asyncDispose]: () => display.stop() };
    await using product = newProduct(display.env);
    await setPolicy(product, ASK_ON_MISS);
    const app = await product.startApp(["--attach-only"]);
    const command = traced();

    const denied = askApp(product, command.argv);
    await (await promptOn(display)).click("Deny");
    expect(await denied).toMatchObject(refused("user-denied"));
    const failed = askApp(product, command.argv);
    await promptOn(display);
    process.kill(zenityOf(app).pid, "SIGKILL");
    expect(await failed).toMatchObject(refused("prompt-failed"));
    await product.cli(["settings", "set", "approvals.timeoutSeconds", "0.1"]);
    expect(await askApp(product, command.argv)).toMatchObject(refused("prompt-timeout"));

    expect(command.ran()).toBe(false);
    const records = await json(product, "audit", "--denied");
    const causes = records.filter(({ kind }) => kind === "refusal").map(({ reason }) => reason.split(":")[0]);
    expect(causes).toEqual(["user-denied", "prompt-failed", "prompt-timeout"]);
    expect(records.filter(({ kind }) => kind === "answer")).toHaveLength(1);
  });
});
