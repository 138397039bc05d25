// Peekaboo's hosts write the identity of their socket into its lock file. All of this needs the lease to be held.
import { closeSync, constants, lstatSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { Failure } from "../base/failure.ts";

export const lockPathOf = (socketPath: string): string => `${socketPath}.lock`;

export function recordSocket(socketPath: string): void {
  write(socketPath, recordOf(socketPath));
}

export function clearRecord(socketPath: string): void {
  write(socketPath, "");
}

/** Older hosts take no lease, so holding it does not show that a socket found there is dead. */
export function requireReplaceable(socketPath: string): void {
  const found = lstatSync(socketPath, { throwIfNoEntry: false });
  if (!found?.isSocket()) return;
  // A restart can renumber the device, but no listener outlives one.
  if (found.ctimeMs < Date.now() - uptime() * 1000) return;
  if (readFileSync(lockPathOf(socketPath), "utf8") === recordOf(socketPath)) return;
  throw new Failure(
    "path_taken",
    `${socketPath} may be another program's live socket. Stop that program and remove the file, or set bridge.socket.`,
  );
}

function recordOf(socketPath: string): string {
  const { dev, ino } = lstatSync(socketPath, { bigint: true });
  return `peekaboo-bridge-lease-v1 ${dev} ${ino}\n`;
}

function write(socketPath: string, record: string): void {
  const fd = openSync(lockPathOf(socketPath), constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW);
  try {
    writeFileSync(fd, record);
  } finally {
    closeSync(fd);
  }
}
