import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  type Stats,
  statSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { replaceFile } from "../../base/replace-file.ts";
import { realPath } from "../../ffi/real-path.ts";
import { awaitAccess } from "./protected-places.ts";

export const MAX_TEXT_BYTES = 2 * 1024 * 1024;

/** What stands where a file should. */
export function kindOf(stat: Stats): string {
  if (stat.isDirectory()) return "a directory";
  if (stat.isFIFO()) return "a named pipe (FIFO)";
  return stat.isSocket() ? "a socket" : "a device";
}

function checkReadable(stat: Stats): void {
  if (!stat.isFile()) throw new Error(`it is ${kindOf(stat)}, not a regular file.`);
  if (stat.size > MAX_TEXT_BYTES) throw new Error(`it is larger than ${MAX_TEXT_BYTES / 1024 / 1024} MiB.`);
}

/** The file's text without a byte-order mark, or undefined when there is no such file. */
export function readText(path: string, { keepMark = false } = {}): string | undefined {
  awaitAccess(path);
  let fd: number | undefined;
  try {
    // Opening a device can have effects, and a named pipe that takes the file's place would hang a plain open.
    checkReadable(statSync(path));
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    checkReadable(fstatSync(fd));
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: keepMark }).decode(readFileSync(fd));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new Failure("unreadable_file", `Cannot read ${path} as UTF-8 text: ${messageOf(error)}`);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Where to write so that a symlink stays, even one whose file is yet to be created. */
export function linkTarget(path: string): string {
  // Links that lead in a circle make this throw.
  if (statSync(path, { throwIfNoEntry: false })) return realPath(path);
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return linkTarget(resolve(realPath(dirname(path)), readlinkSync(path)));
}

/** Writes a file, and the folders above it, for their owner alone. */
export function writePrivateFile(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, text);
}
