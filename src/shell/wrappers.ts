import type { Hazard } from "./hazard.ts";
import { isShell, type Program, programOf, tableName, takesValue } from "./programs.ts";
import { isHarmlessAssignment, nameAssigned } from "./variables.ts";
import { isLiteral, valuesOf, type Word } from "./word.ts";

const MAX_WRAPPERS = 4;

export interface Unwrapped {
  /** The command inside the wrappers that could be read. */
  words: readonly Word[];
  /** The program word of each wrapper. */
  wrappers: Word[];
  /** Names that an `env` among them sets. */
  assigned: string[];
  /** Why no entry can match what is inside. */
  hazard?: Hazard;
}

/** The index of the word after the options, or undefined at an option that is unknown or risky. */
export function afterOptions(words: readonly Word[], wrapper: Program): number | undefined {
  for (let index = 1; index < words.length; index++) {
    const option = words[index]?.value ?? "";
    if (option === "--") return index + 1;
    if (!option.startsWith("-")) return index;
    if (wrapper.risky?.test(option)) return undefined;
    if (takesValue(wrapper, option)) index++;
    else if (
      !wrapper.switches?.test(option) &&
      !takesValue(wrapper, /^--[^=]*(?==)|^-[^-]/.exec(option)?.[0] ?? option)
    )
      return undefined;
  }
  return undefined;
}

function startsCommand({ after, subcommands }: Program, words: readonly Word[]): boolean {
  const args = valuesOf(words);
  // A word that is not known may be the subcommand, unless another has come first.
  const mayBeAny = !words.every(isLiteral) && !(words[0] && isLiteral(words[0]) && !words[0].value.startsWith("-"));
  if (!after || mayBeAny) return true;
  if (!subcommands) return args.some((arg) => after.test(arg));
  const subcommand = args.find((arg) => !arg.startsWith("-"));
  return subcommand !== undefined && !subcommands.has(subcommand);
}

/** Peels the wrappers off a command, by their file names. */
export function unwrap(command: readonly Word[], platform: NodeJS.Platform): Unwrapped {
  const result: Unwrapped = { words: command, wrappers: [], assigned: [] };
  const stop = (kind: Hazard["kind"], subject: string): Unwrapped => ({ hazard: { kind, subject }, ...result });
  for (;;) {
    const { words } = result;
    const [head, second] = words;
    if (!head || !isLiteral(head)) return result;
    const [name, program] = [tableName(head.value), programOf(head.value)];
    let start: number | undefined;
    if (program.multiCall === "applet" && second && isShell(second.value)) start = 1;
    else if (program.starts === "opaque" && startsCommand(program, words.slice(1))) return stop("launcher", name);
    else if (program.starts !== "wrapper") return result;
    else if ((program.only ?? platform) === platform) {
      start = afterOptions(words, program);
      start &&= start + (program.operands ?? 0);
    }
    if (name === "env") {
      if (start !== (second?.value === "--" ? 2 : 1)) result.hazard ??= { kind: "sets", subject: "the environment" };
      for (let word = words[start ?? -1]; start && word?.value.includes("="); word = words[++start]) {
        result.assigned.push(nameAssigned(word.value));
        if (!isHarmlessAssignment(word.value)) result.hazard ??= { kind: "sets", subject: nameAssigned(word.value) };
      }
    }

    const inner = words[start ?? -1];
    const foreseeable = words.slice(1, start).every((word) => word.expansion === "none");
    if (!inner || inner.value.startsWith("-") || !foreseeable) return stop("unreadable", `this use of ${name}`);
    if (result.wrappers.length === MAX_WRAPPERS) return stop("unreadable", `more than ${MAX_WRAPPERS} wrappers`);
    result.wrappers.push(head);
    result.words = words.slice(start);
  }
}
