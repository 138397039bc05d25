// The runtime replaces bytes that are not UTF-8 with U+FFFD, which would name another file or run another command.
import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import { usageError } from "./grammar/arguments.ts";

const REPLACEMENT = "\ufffd";

export async function refuseAlteredArguments(commandLine: readonly string[]): Promise<void> {
  if (!commandLine.some((word) => word.includes(REPLACEMENT))) return;
  const { rawArguments } = await import("../ffi/libc.ts");
  const position = rawArguments().findIndex((bytes, index) => index > 0 && !isUtf8(bytes));
  if (position > 0) throw usageError(`Argument ${position} is not valid UTF-8, so it cannot be passed on unchanged.`);
}

/** `resolved` is the real path of `given`, which may lead through a name that the command line does not hold. */
export function refuseAlteredDirectory(given: string, resolved: string): void {
  if (!resolved.includes(REPLACEMENT)) return;
  const [meant, named] = [given, resolved].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  if (meant?.dev !== named?.dev || meant?.ino !== named?.ino)
    throw usageError(`The path of the directory ${resolved} is not valid UTF-8, so it cannot be passed on unchanged.`);
}
