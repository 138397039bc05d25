import { join } from "node:path";

export const SRC = join(import.meta.dir, "../../src");

/** Shell text that prints the id of each of its ancestors. A confined command is no direct child of the app. */
export const PRINT_ANCESTORS = "p=$$; while [ $p -gt 1 ]; do p=$(ps -o ppid= -p $p); echo $p; done";

/** False for a zombie too, which a container's init may be slow to reap. */
export function isRunning(pid: number): boolean {
  const state = Bun.spawnSync(["ps", "-o", "stat=", "-p", String(pid)]).stdout.toString();
  return /^\s*[^Z\s]/.test(state);
}

export function childrenOf(parent: number): { pid: number; command: string }[] {
  const table = Bun.spawnSync(["ps", "-Aww", "-o", "ppid=,pid=,args="]).stdout.toString();
  return [...table.matchAll(/^ *(\d+) +(\d+) (.*)$/gm)]
    .filter(([, ppid]) => Number(ppid) === parent)
    .map(([, , pid, command = ""]) => ({ pid: Number(pid), command }));
}

export async function firstLine(stream: ReadableStream<Uint8Array>): Promise<string> {
  let text = "";
  for await (const chunk of stream.values({ preventCancel: true })) {
    text += Buffer.from(chunk);
    if (text.includes("\n")) return text.slice(0, text.indexOf("\n"));
  }
  throw new Error(`The stream ended before its first line did: ${text}`);
}

/** Runs TypeScript in a Bun process of its own. Hold it with `await using`, which ends it. */
export function spawnScript(source: string) {
  return Bun.spawn([process.execPath, "-e", source], { stdin: "pipe", stdout: "pipe", stderr: "inherit" });
}
