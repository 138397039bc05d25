import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runInApp } from "../../src/api/exec-client.ts";
import type { Product } from "./harness/product.ts";
import { isRunning } from "./processes.ts";
import { withApprovals } from "./product.ts";
import { scratchDir } from "./scratch.ts";
import { waitFor } from "./wait.ts";

export const ASK_ON_MISS = { defaults: { security: "allowlist", ask: "on-miss", askFallback: "deny" } };

export const socketOf = (product: Product) => withApprovals(product, (store) => store.socket());
export const storedIn = (product: Product) => withApprovals(product, (store) => store.read());

/** The app's own reply to a request from agent `main`, by default in the home directory. */
export async function askApp(product: Product, command: string[], fields: object = {}, signal?: AbortSignal) {
  const request = { command, cwd: product.home, agentId: "main", ...fields };
  return runInApp(request, { socket: await socketOf(product), promptSeconds: 120, signal });
}

/** A command that leaves a trace when it runs. */
export function traced() {
  const path = join(scratchDir(), "ran");
  return { path, argv: ["/usr/bin/touch", path], ran: () => existsSync(path) };
}

/** A command that never ends and has a child. Both ignore SIGTERM. */
export function stubbornFamily() {
  const file = join(scratchDir(), "pids");
  const started = async (): Promise<number[]> => {
    const pids = await waitFor(
      "the command",
      () => existsSync(file) && /^(\d+) (\d+)\n/.exec(readFileSync(file, "utf8")),
    );
    return pids.slice(1).map(Number);
  };
  return {
    argv: ["/bin/sh", "-c", `trap '' TERM; sleep 600 & echo $$ $! > ${file}; wait`],
    started,
    survivors: async () => (await started()).filter(isRunning),
    async ended() {
      const pids = await started();
      await waitFor("the command and its child to end", () => !pids.some(isRunning));
    },
  };
}
