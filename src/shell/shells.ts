import { wordSet } from "../base/word-set.ts";
import { programOf } from "./programs.ts";
import { programName, type Word } from "./word.ts";

/** Options that change neither which program runs nor its environment. `-k` and `-O extglob`, for two, do. */
const PLAIN_LETTERS = /^[aCcefnpruvxo]*$/;
const PLAIN_NAMED_OPTIONS = wordSet("errexit nounset pipefail xtrace verbose noglob noclobber");
const PLAIN_LONG_OPTIONS = wordSet("--norc --noprofile --posix --verbose");
const LONG_OPTIONS_WITH_VALUE = wordSet("--rcfile --init-file");

export interface ShellCall {
  /** The text after `-c`. */
  text?: Word;
  /** The script and its arguments, or the arguments after the text. */
  operands: Word[];
  /** Only plain options: no start-up files, no interactive mode, no other grammar. */
  plain: boolean;
  /** The `sh -lc TEXT` that a Gateway sends to a Linux node. */
  gatewayLogin: boolean;
}

/** Reads a shell's own arguments. Undefined when `words` do not start with a shell. */
export function readShellCall(words: readonly Word[]): ShellCall | undefined {
  const [shell, ...args] = words;
  const { shell: dialect } = programOf(shell?.value ?? "");
  if (!shell || !dialect) return undefined;
  let plain = dialect !== "foreign";
  let inline = false;
  let index = 0;
  for (; index < args.length; index++) {
    const option = args[index]?.value ?? "";
    if (option.startsWith("--")) plain &&= !inline;
    if (option === "--") index++;
    if (option === "--" || !/^[-+]./.test(option)) break;
    if (option.startsWith("--")) {
      plain &&= PLAIN_LONG_OPTIONS.has(option);
      if (LONG_OPTIONS_WITH_VALUE.has(option)) index++;
      continue;
    }
    // Shells disagree on where the value of an "o" lies unless it ends its cluster.
    plain &&= PLAIN_LETTERS.test(option.slice(1)) && !/o./.test(option);
    // Upstream takes the word right after "-c" for the text, so nothing may come between.
    plain &&= !inline && !/^\+.*c/.test(option);
    inline ||= option.includes("c");
    for (const _ of option.matchAll(/o/gi)) {
      index++;
      plain &&= PLAIN_NAMED_OPTIONS.has(args[index]?.value ?? "");
    }
  }
  const text = inline ? args[index] : undefined;
  const operands = args.slice(inline ? index + 1 : index);
  plain &&= args.slice(0, index + 1).every((word) => word.expansion === "none" || word.expansion === "home");
  // fish runs every -c that it is given, and gives a backslash its own meanings.
  if (dialect === "fish") plain &&= inline ? args.length === 2 && !text?.value.includes("\\") : index === 0;
  return {
    text,
    operands,
    plain,
    gatewayLogin: programName(shell.value) === "sh" && args[0]?.value === "-lc" && index === 1,
  };
}
