import { type BigIntStats, lstatSync, mkdirSync, readlinkSync, statSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { ownUid } from "../ffi/libc.ts";
import { realPath } from "../ffi/real-path.ts";

export const WRITABLE_BY_OTHERS = 0o022;
const STICKY = 0o1000;

/**
 * Makes sure that no other user can put a file in the place of `path`. Missing directories are made private;
 * an unsafe one is refused and never repaired.
 */
export function secureDirectoryOf(path: string): void {
  if (!isAbsolute(path) || path.split("/").includes("..")) {
    throw unsafe(`${path} must be an absolute path without "..".`);
  }
  const directory = dirname(path);
  try {
    checkAncestry(directory);
    const { uid, mode } = statSync(directory);
    if (uid !== ownUid()) throw foreign(directory, uid);
    if (mode & WRITABLE_BY_OTHERS) throw writable(directory);
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw unsafe(`Cannot use the directory ${directory}: ${messageOf(error)}. Repair it or choose another.`);
  }
}

/** Whether `path` still names `file`. Keep that file open, or its inode number may have been reused. */
export function isFileAt(path: string, file: BigIntStats): boolean {
  const found = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  return found?.dev === file.dev && found.ino === file.ino;
}

function checkAncestry(path: string): void {
  const parent = dirname(path);
  if (parent !== path) checkAncestry(parent);
  // Recursive, so that losing the race to create it is no error.
  if (!lstatSync(path, { throwIfNoEntry: false })) mkdirSync(path, { recursive: true, mode: 0o700 });
  const entry = lstatSync(path);
  if (entry.uid !== 0 && entry.uid !== ownUid()) throw foreign(path, entry.uid);
  // This follows links, so it also throws for one that dangles or loops.
  if (!statSync(path).isDirectory()) throw unsafe(`${path} is not a directory. Move it away.`);
  if (entry.isSymbolicLink()) checkAncestry(resolve(realPath(parent), readlinkSync(path)));
  else if (entry.mode & WRITABLE_BY_OTHERS && !(entry.mode & STICKY)) throw writable(path);
}

function foreign(path: string, uid: number): Failure {
  return unsafe(`${path} belongs to another user (uid ${uid}). Choose a directory of your own.`);
}

function writable(path: string): Failure {
  return unsafe(`Other users can write to ${path}. Choose a private directory, or run "chmod go-w" on this one.`);
}

function unsafe(message: string): Failure {
  return new Failure("unsafe_directory", message);
}
