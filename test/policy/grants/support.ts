import { binaryPath, type Product } from "../../support/harness/product.ts";
import { waitFor } from "../../support/wait.ts";

export async function json(product: Product, ...args: string[]) {
  const { stdout, stderr } = await product.cli([...args, "--json"]);
  return JSON.parse(stdout || stderr);
}

/** The waiting requests, once there are this many. */
export const pending = (product: Product, count = 1) =>
  waitFor(`${count} waiting`, async () => {
    const list = await json(product, "approvals", "pending");
    return list.length === count && list;
  });

/** `approvals watch` in a real pseudo-terminal. Hold it with `await using`. */
export function watchIn(product: Product) {
  let screen = "";
  let read = 0;
  const decoder = new TextDecoder();
  const child = Bun.spawn([binaryPath("openclaw-mac"), "approvals", "watch"], {
    env: product.env,
    terminal: {
      data(_terminal, bytes) {
        screen += decoder.decode(bytes, { stream: true });
      },
    },
  });
  return {
    exited: child.exited,
    type: (keys: string) => child.terminal.write(keys),
    /** What has appeared since the last call, up to and including `text`. */
    async until(text: string): Promise<string> {
      await waitFor(
        () => `"${text}" in:\n${screen.slice(read)}`,
        () => screen.includes(text, read),
      );
      const shown = screen.slice(read, screen.indexOf(text, read) + text.length);
      read += shown.length;
      return shown;
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
      child.terminal.close();
    },
  };
}
