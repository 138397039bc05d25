// Linux only. A mark is a random number kept as the limit on file locks, which the kernel hands down and never uses.
// It finds all that a confined runner started, in whatever session, under whatever parent.
import { lockLimitOf } from "../ffi/confinement.ts";
import { allPids } from "./linux-processes.ts";
import { hasExited } from "./linux-sessions.ts";
import { KILL_WAIT_MS, kill, repeatWhile } from "./session.ts";

/** Far above any limit that a person would set. */
const LOWEST_MARK = 2 ** 48;

export function newMark(): number {
  return LOWEST_MARK + Math.floor(Math.random() * LOWEST_MARK);
}

export function isMark(value: number): boolean {
  return Number.isInteger(value) && value >= LOWEST_MARK && value < 2 * LOWEST_MARK;
}

/** A limit can only be lowered. */
export function canMark(): boolean {
  return (lockLimitOf(0) ?? 0) >= 2 * LOWEST_MARK;
}

/** The running processes with this mark, other than ourselves. */
export function marked(mark: number): number[] {
  return allPids().filter((pid) => pid !== process.pid && lockLimitOf(pid) === mark && !hasExited(pid));
}

export function killMarked(mark: number): Promise<void> {
  return repeatWhile(KILL_WAIT_MS, () => marked(mark).filter((pid) => kill(pid, "SIGKILL") !== "refused").length > 0);
}
