// Linux only, where a variadic function such as `prctl` takes its integers as any other does.
import { dlopen } from "bun:ffi";
import { LIBRARY } from "./libc.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const P_ALL = 0;
const WNOHANG = 1;
const WEXITED = 4;
const WNOWAIT = 0x1000000;
const SIGINFO_BYTES = 128;

const libc = dlopen(LIBRARY, {
  prctl: { args: ["i32", "u64", "u64", "u64", "u64"], returns: "i32" },
  waitid: { args: ["i32", "u32", "ptr", "i32"], returns: "i32" },
  waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" },
}).symbols;

/** From now on a descendant that loses its parent becomes our child. False when the kernel refuses. */
export function becomeSubreaper(): boolean {
  return libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) === 0;
}

/** Leaves the child's status where it is. */
export function hasExitedChild(): boolean {
  const info = new Int32Array(SIGINFO_BYTES / 4);
  // The first field, the signal's number, stays 0 when no child has exited.
  return libc.waitid(P_ALL, 0, info, WEXITED | WNOHANG | WNOWAIT) === 0 && info[0] !== 0;
}

export function reap(pid: number): void {
  libc.waitpid(pid, null, WNOHANG);
}
