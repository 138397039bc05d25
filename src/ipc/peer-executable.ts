// Which program runs at the other end of a socket, on Linux.
import { closeSync, statSync } from "node:fs";
import { Failure } from "../base/failure.ts";
import { hasHungUp, peerPidFd, pipeState } from "../ffi/libc.ts";
import type { Peer } from "./listener.ts";

/** The file itself, since in another mount namespace the same path can name another. */
function fileIdOf(path: string): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}

/** A pidfd stays with the process that connected. Without one, an open connection is the best sign that there is. */
function stillHoldsItsPid(socketFd: number): boolean {
  const pidFd = peerPidFd(socketFd);
  if (pidFd === "gone") return false;
  if (pidFd === "unsupported") return !hasHungUp(socketFd);
  const alive = pipeState(pidFd) === "empty";
  closeSync(pidFd);
  return alive;
}

/** For `admit`: throws unless the process that connected runs one of these files. */
export function requireExecutable({ fd, pid }: Peer, paths: readonly string[]): void {
  const running = pid ? fileIdOf(`/proc/${pid}/exe`) : undefined;
  // In this order: a process that lives now had its pid when we looked.
  if (running === undefined || !stillHoldsItsPid(fd))
    throw new Failure("peer_refused", "The caller has exited, or its program cannot be read.");
  if (!paths.some((path) => fileIdOf(path) === running))
    throw new Failure("peer_refused", `The caller, process ${pid}, is not one of the allowed programs.`);
}
