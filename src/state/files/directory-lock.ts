import { closeSync, mkdirSync, openSync } from "node:fs";
import { tryLock } from "../../ffi/libc.ts";

export const LOCK_WAIT_MS = 5000;
export const LOCK_RETRY_MS = 25;

/**
 * Runs `work` with the directory locked against our other processes. False if one of them holds it, or if `work`
 * returns false. The directory is locked in place of the file, because each edit replaces the file.
 */
export function tryWithDirectoryLock(path: string, work: () => unknown): boolean {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const fd = openSync(path, "r");
  try {
    return tryLock(fd) && work() !== false;
  } finally {
    closeSync(fd);
  }
}

/** Tries until it succeeds or the wait is over. `work` must be synchronous: the lock is not held across an await. */
export async function withDirectoryLock(path: string, work: () => unknown): Promise<boolean> {
  const deadline = performance.now() + LOCK_WAIT_MS;
  while (!tryWithDirectoryLock(path, work)) {
    if (performance.now() > deadline) return false;
    await Bun.sleep(LOCK_RETRY_MS);
  }
  return true;
}
