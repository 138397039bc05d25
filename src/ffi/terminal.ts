import { dlopen } from "bun:ffi";
import { LIBRARY } from "./libc.ts";

const TCIFLUSH = process.platform === "darwin" ? 1 : 0;

const libc = dlopen(LIBRARY, {
  getpgrp: { returns: "i32" },
  isatty: { args: ["i32"], returns: "i32" },
  tcflush: { args: ["i32", "i32"], returns: "i32" },
  tcgetpgrp: { args: ["i32"], returns: "i32" },
}).symbols;

/** Whether we can read from this terminal. The kernel stops a background job that tries. */
export function isForegroundTerminal(fd: number): boolean {
  if (libc.isatty(fd) !== 1) return false;
  const foreground = libc.tcgetpgrp(fd);
  // Job control does not apply to a terminal that is not our controlling one.
  return foreground <= 0 || foreground === libc.getpgrp();
}

export function discardTypedInput(fd: number): void {
  libc.tcflush(fd, TCIFLUSH);
}
