import { accessSync, constants, lstatSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Refusal } from "../policy/refusal.ts";
import type { ResolvedCommand, Surroundings } from "../policy/resolved.ts";
import { interpretedScriptOf, type Step, shellScriptOf } from "../shell/command.ts";
import { programOf } from "../shell/programs.ts";
import type { Word } from "../shell/word.ts";
import { locateFile, realPathOf } from "./resolve.ts";

/** The identity of everything that an approval was about, to compare just before the spawn. */
export interface Binding {
  directory: string;
  files: string;
}

const SYSTEM_PATH = /^\/(usr|s?bin|lib)?(\/|$)/;

/** Whether a command that runs as us could replace this. Root could replace anything, but is not held to that for the system's files. */
export function canAlter(path: string): boolean {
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
export function hasAlterableLink(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  return (lstatSync(path).isSymbolicLink() && canAlter(parent)) || hasAlterableLink(parent);
}

/** A restricted command runs only in a directory that is named by its own path. */
export function checkBindableDirectory(requested: string): void {
  const path = resolve(requested);
  if (!realPathOf(path, "directory")) throw new Refusal("cwd-unbound", `${path} is not a directory`);
  if (lstatSync(path).isSymbolicLink() || hasAlterableLink(path)) {
    throw new Refusal("cwd-symlink", `${path} leads through a link; name the real directory`);
  }
}

/** The arguments that may be a step's script. For most interpreters that is any of them that names a file. */
export function scriptWordsOf(step: Step, where: Surroundings): Word[] {
  if (step.shellCall) return shellScriptOf(step).slice(0, 1);
  if (!programOf(step.program.value).interpreter?.script) return [];
  if (interpretedScriptOf(step)) return step.args.slice(0, 1);
  return step.args.filter((word) => !word.value.startsWith("-") && locateFile(word, where, step.moved));
}

export function bindingOf(command: ResolvedCommand): Binding {
  const scripts = command.steps.flatMap((step) =>
    scriptWordsOf(step, command).map((word) => locateFile(word, command, step.moved)),
  );
  const files = [...command.files.values(), ...scripts].map((file) => {
    // The change time cannot be set back, so it tells of any edit.
    const stat = file && statSync(file.realPath, { bigint: true, throwIfNoEntry: false });
    return [file?.path, file?.realPath, stat?.dev, stat?.ino, stat?.size, stat?.ctimeNs].join("\0");
  });
  const directory = statSync(command.cwd, { bigint: true, throwIfNoEntry: false });
  return {
    directory: [command.cwd, directory?.dev, directory?.ino, directory?.birthtimeNs].join("\0"),
    files: files.join("\0"),
  };
}

export function checkUnchanged(approved: Binding, now: Binding): void {
  if (approved.directory !== now.directory) throw new Refusal("cwd-changed", "the directory was replaced");
  if (approved.files !== now.files) throw new Refusal("script-changed", "a program or script was edited or replaced");
}
