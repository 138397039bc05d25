import { writePrivateFile } from "../../src/state/files/text.ts";
import { ASK_ON_MISS } from "./exec.ts";
import { binaryPath } from "./harness/product.ts";
import { newProduct, setPolicy } from "./product.ts";
import { waitFor } from "./wait.ts";

export const QUESTION = "(a letter, then Enter): ";

/** The compiled app in a real pseudo-terminal, under a policy that asks. Hold it with `await using`. */
export async function appInTerminal(policy: object = ASK_ON_MISS, desktop?: Record<string, string>, config?: object) {
  const product = newProduct(desktop);
  await setPolicy(product, policy);
  if (config) writePrivateFile(product.profile.configPath, JSON.stringify(config));
  const decoder = new TextDecoder();
  let screen = "";
  let read = 0;
  const child = Bun.spawn([binaryPath("OpenClaw"), "--attach-only", ...(desktop ? [] : ["--headless"])], {
    env: product.env,
    cwd: product.home,
    terminal: {
      data(_terminal, bytes) {
        screen += decoder.decode(bytes, { stream: true });
      },
    },
  });
  /** What has appeared since the last call, up to and including `text`. */
  async function until(text: string): Promise<string> {
    await waitFor(
      () => `"${text}" in:\n${screen.slice(read).slice(-2000)}`,
      () => screen.includes(text, read),
    );
    const shown = screen.slice(read, screen.indexOf(text, read) + text.length);
    read += shown.length;
    return shown;
  }
  const type = (keys: string) => child.terminal.write(keys);
  await until("Ready.");
  return {
    product,
    exited: child.exited,
    screen: () => screen,
    until,
    type,
    /** Waits for the next question, answers it, and returns the prompt. */
    async answer(line: string): Promise<string> {
      const prompt = await until(QUESTION);
      type(`${line}\r`);
      return prompt;
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
      child.terminal.close();
      await product[Symbol.asyncDispose]();
    },
  };
}
