// The one file that a plan can name, with its hash. Unlike a binding, it outlasts a restart of the app.
import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { ScriptOperand } from "../policy/request.ts";
import type { Located, ResolvedCommand } from "../policy/resolved.ts";
import { scriptsOf } from "./binding.ts";
import { locateFile } from "./resolve.ts";

/** A larger file is held by the binding alone, so that no caller chooses how long we hash. */
const MAX_HASHED_BYTES = 16 * 1024 * 1024;
const SYSTEM_PATH = /^\/(usr|s?bin|lib)?(\/|$)/;

/** Whether a command that runs as us could replace this. Root could replace anything, but is not held to that for the system's files. */
function canAlter(path: string): boolean {
  const uid = process.geteuid?.();
  if (uid === 0) return !SYSTEM_PATH.test(path);
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return statSync(path, { throwIfNoEntry: false })?.uid === uid;
  }
}

/** Whether a link on the way to `path` lies in a directory where it could be repointed. */
function hasAlterableLink(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  return (lstatSync(path).isSymbolicLink() && canAlter(parent)) || hasAlterableLink(parent);
}

function isAlterable({ path, realPath }: Located): boolean {
  return [realPath, dirname(realPath), dirname(path)].some(canAlter) || hasAlterableLink(path);
}

/** The place in the argv of the script, or else of a program that could be replaced. -1 for neither, as in shell text. */
export function operandIndexOf(command: ResolvedCommand): number {
  const program = command.steps[0]?.program;
  const file = program?.value.includes("/") && command.files.get(program);
  const word = scriptsOf(command)[0]?.[0] ?? (file && isAlterable(file) ? program : undefined);
  return word ? command.words.indexOf(word) : -1;
}

export async function readOperand(command: ResolvedCommand, argvIndex: number): Promise<ScriptOperand | undefined> {
  const word = command.words[argvIndex];
  const path = word && locateFile(word, command)?.realPath;
  if (!path || Bun.file(path).size > MAX_HASHED_BYTES) return undefined;
  try {
    const digest = await crypto.subtle.digest(
      "SHA-256",
      await Bun.file(path)
        .slice(0, MAX_HASHED_BYTES + 1)
        .bytes(),
    );
    return { argvIndex, path, sha256: new Uint8Array(digest).toHex() };
  } catch {
    return undefined;
  }
}
