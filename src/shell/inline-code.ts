import type { Step } from "./command.ts";
import { isInterpreter, isNeverMatched, programOf, tableName } from "./programs.ts";
import { isComputed, valuesOf } from "./word.ts";

const ANY_OPTION = /^-(?!-(version|help)$)/;

/** `xargs`, and `find` with an action that runs a command. */
function launchesOthers(path: string, args: readonly string[]): boolean {
  const name = tableName(path);
  return name === "xargs" || (name === "find" && args.some((arg) => /^-(exec|ok)/i.test(arg)));
}

/** It errs towards yes. */
export function mayRunInlineCode(path: string, args: readonly string[]): boolean {
  const { shell, interpreter } = programOf(path);
  if (shell) return args.some((arg) => /^-\w*c/.test(arg));
  if (/^(find|xargs)$/.test(tableName(path))) return launchesOthers(path, args);
  if (!interpreter) return isNeverMatched(path) && hidesInlineCode(args);
  const { inline = ANY_OPTION } = interpreter;
  if (inline !== "first-operand") return args[0] === "eval" || args.some((arg) => inline.test(arg.trim()));
  const first = args.find((arg) => !/^-[nrsuz]+$/.test(arg)) ?? "";
  return !/^(-f|--file)/.test(first) || args.some((arg) => /^(-[a-z]*e|--[es])/i.test(arg.trim()));
}

/** Behind a launcher that we cannot read, such as `sudo` or `env -S`, any word may be the program. */
function hidesInlineCode(args: readonly string[]): boolean {
  const words = args.flatMap((arg) => arg.replace(/^(-\w*?S|--s[\w-]*=)/, "").split(/[\s"']+|\\_/));
  return [...new Set(words.filter(isInterpreter))].some((name) =>
    mayRunInlineCode(name, words.slice(words.indexOf(name) + 1)),
  );
}

/** Whether a step may run code that is in no file and in none of its literal arguments: piped in, or computed. */
export function takesUnseenCode(path: string, { args }: Step, feedsInput: boolean): boolean {
  const { shell, interpreter } = programOf(path);
  if (!shell && !interpreter) return false;
  const firstOperand = args.findIndex(({ value }) => !/^-./.test(value));
  const leading = firstOperand < 0 ? args : args.slice(0, firstOperand + 1);
  // After a first-argument script, the rest is the script's.
  if ((interpreter?.script === "first" && firstOperand === 0 ? leading : args).some(isComputed)) return true;
  const values = valuesOf(args);
  const namesInput = values.some((value) => /^(-|\/dev\/(stdin|fd\/.*)|\/proc\/.*)$/.test(value));
  return feedsInput && (namesInput || firstOperand < 0 || (!!shell && values.some((value) => /^-\w*s/.test(value))));
}
