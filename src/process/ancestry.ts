// Keeps an agent's command from changing, by mistake, what the agent may do.
import { basename } from "node:path";
import { Failure } from "../base/failure.ts";
import { executableOf, statusOf } from "./linux-processes.ts";
import type { ProcessTable } from "./process-table.ts";

/** Ancestors are recognised by program name: that covers the node host too, and needs no answer from a stuck app. */
const OUR_PROGRAMS = ["OpenClaw", "openclaw-mac"];

async function systemTable(): Promise<ProcessTable> {
  if (process.platform === "darwin") return (await import("./macos-processes.ts")).macProcessTable();
  return { parentOf: (pid) => statusOf(pid)?.parent, executableOf };
}

/** The app or node host from which `pid` descends, or "gone" when there is no such process to look at. */
export function hostAbove(pid: number, table: ProcessTable): number | "gone" | undefined {
  const isHost = (other: number): boolean =>
    other === process.pid || OUR_PROGRAMS.includes(basename(table.executableOf(other) ?? ""));
  const responsible = table.responsibleFor?.(pid) ?? pid;
  if (responsible > 0 && responsible !== pid && isHost(responsible)) return responsible;

  let child = pid;
  let parent = table.parentOf(pid);
  if (parent === undefined) return "gone";
  while (parent > 0) {
    if (isHost(parent)) return parent;
    const next = table.parentOf(parent);
    // A parent that has just exited has left its child to another. One that is only hidden is another user's.
    if (next === undefined) return table.parentOf(child) === parent ? undefined : hostAbove(pid, table);
    [child, parent] = [parent, next];
  }
  return undefined;
}

/** Throws if the process descends from the app or a node host, or cannot be looked at. */
export async function refuseDescendant(
  pid: number | undefined,
  act = "answer requests or change anything",
): Promise<void> {
  // Linux reports 0 for a caller outside our pid namespace, where none of our descendants can be.
  if (pid === 0) return;
  const host = pid === undefined ? "gone" : hostAbove(pid, await systemTable());
  if (host === undefined) return;
  const cause =
    host === "gone"
      ? "The calling process cannot be identified"
      : `This process descends from a command that OpenClaw (process ${host}) ran`;
  throw new Failure(
    "owner_only",
    `${cause}, so it may not ${act}. Nothing was changed. The owner can do it from a terminal of their own.`,
  );
}
