import { closeSync, constants, fstatSync, lstatSync, openSync } from "node:fs";
import { Failure, messageOf } from "../base/failure.ts";
import { ownUid, tryLock } from "../ffi/libc.ts";
import { secureDirectoryOf, WRITABLE_BY_OTHERS } from "./directory.ts";

export interface Lease {
  release(): void;
}

/**
 * Takes an exclusive `flock`, which the kernel frees however the holder dies. The file is never deleted:
 * two processes could then each lock a file of that name.
 */
export function acquireLease(lockPath: string): Lease {
  secureDirectoryOf(lockPath);
  let fd: number | undefined;
  const release = (): void => {
    if (fd !== undefined) closeSync(fd);
    fd = undefined;
  };
  try {
    fd = openSync(lockPath, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600);
    if (!isPrivateFile(fd, lockPath)) throw new Error("it is not a plain file that only you can change");
    if (tryLock(fd)) return { release };
  } catch (error) {
    release();
    throw new Failure("unsafe_lock_file", `Cannot lock ${lockPath}: ${messageOf(error)}. Remove it and try again.`);
  }
  release();
  throw new Failure("lease_held", `Another process holds ${lockPath}. Stop it first, or use another profile.`);
}

function isPrivateFile(fd: number, path: string): boolean {
  const opened = fstatSync(fd);
  const named = lstatSync(path);
  const isPrivate = opened.uid === ownUid() && opened.nlink === 1 && !(opened.mode & WRITABLE_BY_OTHERS);
  return opened.isFile() && isPrivate && opened.dev === named.dev && opened.ino === named.ino;
}
