import { statSync } from "node:fs";
import { Refusal } from "../policy/refusal.ts";
import type { Located, ResolvedCommand } from "../policy/resolved.ts";
import { interpretedScriptOf, type Step } from "../shell/command.ts";
import { mayRunInlineCode } from "../shell/inline-code.ts";
import { programOf } from "../shell/programs.ts";
import { valuesOf, type Word } from "../shell/word.ts";
import { locateFile } from "./resolve.ts";

/** Of one step. Further arguments are its data. */
const MAX_SCRIPTS = 16;

/** The identity of everything that an approval was about, to compare just before the spawn. */
export interface Binding {
  directory: string;
  files: string;
}

/** The arguments that may be a step's script. For most interpreters that is any of them. */
function scriptWordsOf(step: Step): readonly Word[] {
  const { program, args, shellCall } = step;
  if (shellCall) return shellCall.text ? [] : shellCall.operands.slice(0, 1);
  if (/^(\.|source)$/.test(program.value) || interpretedScriptOf(step)) return args.slice(0, 1);
  const takesFiles = programOf(program.value).interpreter?.script && !mayRunInlineCode(program.value, valuesOf(args));
  return takesFiles ? args.filter(({ value }) => !value.startsWith("-")).slice(0, MAX_SCRIPTS) : [];
}

/** Each word that names a script which exists now, with its file. */
export function scriptsOf(command: ResolvedCommand): [Word, Located][] {
  return command.steps.flatMap((step) => {
    const place = { ...command, cwd: command.directories.get(step) };
    return scriptWordsOf(step).flatMap((word): [Word, Located][] => {
      const file = locateFile(word, place);
      return file ? [[word, file]] : [];
    });
  });
}

export function bindingOf(command: ResolvedCommand): Binding {
  const programs = [...command.wrappers, ...command.steps.map(({ program }) => program)];
  const files = [...programs.map((word) => command.files.get(word)), ...scriptsOf(command).map(([, file]) => file)];
  const identities = files.map((file) => {
    // The change time cannot be set back, so it tells of any edit.
    const stat = file && statSync(file.realPath, { bigint: true, throwIfNoEntry: false });
    return [file?.path, file?.realPath, stat?.dev, stat?.ino, stat?.size, stat?.ctimeNs].join("\0");
  });
  const directories = [...new Set([command.cwd, ...command.directories.values()])].map((path) => {
    const stat = statSync(path, { bigint: true, throwIfNoEntry: false });
    return [path, stat?.dev, stat?.ino, stat?.birthtimeNs].join("\0");
  });
  return {
    directory: Bun.SHA256.hash(directories.join("\0"), "hex"),
    files: Bun.SHA256.hash(identities.join("\0"), "hex"),
  };
}

export function checkUnchanged(approved: Binding, now: Binding): void {
  if (approved.directory !== now.directory) throw new Refusal("cwd-changed", "the directory was replaced");
  if (approved.files !== now.files) throw new Refusal("script-changed", "a program or script was edited or replaced");
}
