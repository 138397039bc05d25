// Peekaboo's hosts write the identity of their socket into its lock file. All of this needs the lease to be held.
import { constants, lstatSync, readFileSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { Failure } from "../base/failure.ts";

export const lockPathOf = (socketPath: string): string => `${socketPath}.lock`;

/** Older hosts take no lease, so holding it does not show that a socket found there is dead. */
export function requireReplaceable(socketPath: string): void {
  const found = lstatSync(socketPath, { throwIfNoEntry: false });
  if (!found?.isSocket()) return;
  // A socket made before the last boot has no listener, and its recorded device number may have changed.
  if (found.ctimeMs < Date.now() - uptime() * 1000) return;
  if (readFileSync(lockPathOf(socketPath), "utf8") === recordOf(socketPath)) return;
  throw new Failure(
    "path_taken",
    `${socketPath} may be another program's live socket. Stop that program and remove the file, or set bridge.socket.`,
  );
}

export function recordOf(socketPath: string): string {
  const { dev, ino } = lstatSync(socketPath, { bigint: true });
  return `peekaboo-bridge-lease-v1 ${dev} ${ino}\n`;
}

export function writeRecord(socketPath: string, record: string): void {
  const flag = constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW;
  // The type of `flag` leaves out numbers, which the runtime takes.
  writeFileSync(lockPathOf(socketPath), record, { flag: flag as never });
}
