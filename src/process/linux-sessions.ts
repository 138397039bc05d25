import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { isIdInUse, pipeState, sessionOf } from "../ffi/libc.ts";
import { allPids, statusOf } from "./linux-processes.ts";
import type { SessionTable } from "./process-table.ts";

export const linuxSessions: SessionTable = {
  isInUse: isIdInUse,
  // Linux counts zombies as members, and a container's init may reap them late or never.
  membersOf: (session) => allPids().filter((pid) => sessionOf(pid) === session && !hasExited(pid)),
  readsEndedPipe(pid) {
    const input = `/proc/${pid}/fd/0`;
    let fd: number | undefined;
    try {
      if (!readlinkSync(input).startsWith("pipe:")) return false;
      fd = openSync(input, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
      return pipeState(fd) === "closed";
    } catch {
      // It has gone, has no input, or is hidden from us.
      return false;
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  },
};

/** A process whose first thread has exited shows as a zombie while its other threads run. */
export function hasExited(pid: number): boolean {
  const status = statusOf(pid);
  return status?.zombie === true && status.threads <= 1;
}
