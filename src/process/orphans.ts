import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { allProcesses } from "./linux-processes.ts";

const SWEEP_DELAY_MS = 250;

/** On Linux, keeps what a command leaves behind among our descendants, however it detaches, and reaps it. */
export async function adoptOrphans(): Promise<void> {
  if (process.platform !== "linux") return;
  const { becomeSubreaper, hasExitedChild, reap } = await import("../ffi/subreaper.ts");
  if (!becomeSubreaper()) return log.warn("Cannot adopt orphans: a command that detaches will pass for the owner.");

  let timer: Timer | undefined;
  let seen = new Set<number>();
  const sweepSoon = (): void => {
    if (!timer) timer = setTimeout(sweep, SWEEP_DELAY_MS).unref();
  };
  // Bun collects a child of its own in the next turn of the event loop, so one that two sweeps find is an orphan.
  const sweep = (): void => {
    timer = undefined;
    const exited = hasExitedChild() ? exitedChildren() : [];
    for (const pid of exited) if (seen.has(pid)) reap(pid);
    seen = new Set(exited.filter((pid) => !seen.has(pid)));
    if (seen.size > 0) sweepSoon();
  };
  process.on("SIGCHLD", sweepSoon);
}

function exitedChildren(): number[] {
  try {
    return allProcesses().flatMap(({ pid, parent, zombie }) => (zombie && parent === process.pid ? pid : []));
  } catch (error) {
    log.warn(`Orphans stay unreaped until the next child exits: ${messageOf(error)}`);
    return [];
  }
}
