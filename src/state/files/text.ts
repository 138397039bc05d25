import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { replaceFile } from "../../base/replace-file.ts";

/** The file's text without a byte-order mark, or undefined when there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new Failure("unreadable_file", `Cannot read ${path} as UTF-8 text: ${messageOf(error)}`);
  }
}

/** Writes a file, and the folders above it, for their owner alone. */
export function writePrivateFile(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, text);
}
