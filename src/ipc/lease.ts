import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { Failure, messageOf } from "../base/failure.ts";
import { ownUid, tryLock, unlock } from "../ffi/libc.ts";
import { isFileAt, secureDirectoryOf, WRITABLE_BY_OTHERS } from "./directory.ts";
import type { Claim } from "./keeper.ts";

/** How often a lock is tried, a millisecond apart, while others only look at it. */
const MAX_TRIES = 200;

export interface Lease extends Claim {
  restore(): boolean;
  release(): void;
}

/**
 * Takes an exclusive `flock`, which the kernel frees however the holder dies. We never delete the file:
 * two processes could then each lock a file of that name.
 */
export function acquireLease(lockPath: string): Lease {
  let fd: number | undefined = lock(lockPath);
  return {
    paths: () => [lockPath],
    restore() {
      if (fd === undefined || isNamed(fd, lockPath)) return false;
      const old = fd;
      fd = lock(lockPath);
      closeSync(old);
      return true;
    },
    release() {
      if (fd !== undefined) closeSync(fd);
      fd = undefined;
    },
  };
}

/** Whether a process holds the lease now. Looking does not keep one from taking it. */
export function isLeaseHeld(lockPath: string): boolean {
  let fd: number | undefined;
  try {
    fd = openSync(lockPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    return !tryLock(fd, "shared");
  } catch {
    return false;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** A shared lock is that of `isLeaseHeld`, and is gone in a moment. */
function lockPastLookers(fd: number): boolean {
  for (let tries = 1; !tryLock(fd); tries++) {
    if (tries === MAX_TRIES || !tryLock(fd, "shared")) return false;
    unlock(fd);
    Bun.sleepSync(1);
  }
  return true;
}

function lock(path: string): number {
  secureDirectoryOf(path);
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
    if (!isPrivateFile(fd) || !isNamed(fd, path)) throw new Error("it is not a plain file that only you can change");
    if (lockPastLookers(fd)) return fd;
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    throw new Failure("unsafe_lock_file", `Cannot lock ${path}: ${messageOf(error)}. Remove it and try again.`);
  }
  closeSync(fd);
  throw new Failure("lease_held", `Another process holds ${path}. Stop it first, or use another profile.`);
}

function isPrivateFile(fd: number): boolean {
  const opened = fstatSync(fd);
  return opened.isFile() && opened.uid === ownUid() && opened.nlink === 1 && !(opened.mode & WRITABLE_BY_OTHERS);
}

function isNamed(fd: number, path: string): boolean {
  return isFileAt(path, fstatSync(fd, { bigint: true }));
}
