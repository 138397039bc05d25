// The second half of `npm start`: an agent's command meets the sandbox, and the owner takes its change back.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { escapeForDisplay } from "../src/base/display.ts";
import type { Product } from "../test/support/harness/product.ts";
import { nodeErrorOf, type Operator, type RunResult } from "../test/support/harness/upstream/operator.ts";

/** Runs one announced step, whose result is the line that reports it. */
type Step = (title: string, work: () => Promise<string>) => Promise<unknown>;

export async function showPromise(product: Product, operator: Operator, nodeId: string, step: Step): Promise<void> {
  const project = join(product.home, "project");
  const notes = join(project, "notes.txt");
  for (const dir of [project, join(product.home, ".ssh")]) mkdirSync(dir);
  writeFileSync(join(product.home, ".ssh/id_ed25519"), "A made-up key.\n");
  writeFileSync(notes, "A day's work.\n");
  const asAgent = (text: string, approval: "never" | "if-asked"): Promise<RunResult> =>
    operator.runOnNode(nodeId, ["sh", "-c", text], { cwd: project, agentId: "main", approval });
  const asOwner = async (...args: string[]): Promise<string> => {
    const { exitCode, stdout, stderr } = await product.cli(args);
    if (exitCode !== 0) throw new Error(stderr);
    return firstLine(stdout);
  };

  await step("The agent tries: cat ~/.ssh/id_ed25519", async () => {
    const result = await asAgent("cat ~/.ssh/id_ed25519", "never").catch(
      (error: unknown) => nodeErrorOf(error) ?? Promise.reject(error),
    );
    if ("message" in result) return `It did not run. ${escapeForDisplay(result.message.replace("\n", ": "))}`;
    if (result.success) throw new Error("The sandbox let the key be read.");
    return `The sandbox refused: ${firstLine(result.stderr)}`;
  });
  await step("You allow one folder, and the agent runs: rm notes.txt", async () => {
    await asOwner("folders", "allow", project);
    const { stderr } = await asAgent("rm notes.txt", "if-asked");
    if (existsSync(notes)) throw new Error(`The file was not removed: ${stderr}`);
    return "The file is gone";
  });
  await step("You run: openclaw-mac undo", async () => {
    await asOwner("undo");
    return `notes.txt is back: ${firstLine(await Bun.file(notes).text())}`;
  });
}

function firstLine(text: string): string {
  return escapeForDisplay(text.split("\n", 1)[0] ?? "");
}
