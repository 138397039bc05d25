import { type Option, type Reading, readOptions } from "../../shell/calls/options.ts";
import { bestFit, type Fit, fitOf, type Term, worstFit } from "../../shell/calls/term.ts";
import { programOf } from "../../shell/programs.ts";
import type { Budget } from "../../shell/tree.ts";
import { isGlob, type Wanted, type WantedOption, wantedBy } from "./wanted.ts";

const STEPS_PER_WORD = 20;
/** To read a word of options takes this for each of its first letters. */
const STEPS_PER_LETTER = 100;

/** By a rule's argv, then by the program whose options it was read with. */
const readRules = new WeakMap<readonly string[], Map<string, Wanted[]>>();

function wantedOf(argv: readonly string[], program: string): Wanted[] {
  const byProgram = readRules.get(argv) ?? new Map<string, Wanted[]>();
  const wanted = byProgram.get(program) ?? wantedBy(program, argv.slice(1));
  if (!isGlob(argv[0] ?? "")) readRules.set(argv, byProgram.set(program, wanted));
  return wanted;
}

/** An unknown `--del` may be short for `--delete`, but `--delete` is hardly short for `--delete-all`. */
function fitName(wanted: string, { name, names, valued }: Option): Fit {
  if (names.includes(wanted)) return "yes";
  const unknown = valued === undefined && names.length === 1 && name.startsWith("--");
  return unknown && wanted.startsWith(name) && wanted[name.length] !== "-" ? "maybe" : "no";
}

/** Whether a word that is known only in part may turn out to hold the option. */
function mayBecome({ text, gap }: Term, wanted: string): boolean {
  if (!gap || text.includes("=")) return false;
  if (text.startsWith("--")) return wanted.startsWith(text) || !wanted.startsWith("--") || isGlob(wanted);
  if (text !== "" && !text.startsWith("-")) return false;
  return /^[\w-]*(=|$)/.test(gap.tail) || fitOf(wanted, { text, gap }) !== "no";
}

/** One call's arguments, to hold rules against. Once the budget is used up, any rule may fit. */
export class Arguments {
  private readonly readings = new Map<string, Reading>();

  constructor(
    private readonly args: readonly Term[],
    private readonly budget: Budget,
  ) {}

  fit(program: string, argv: readonly string[]): Fit {
    if (argv.length === 1) return "yes";
    try {
      return wantedOf(argv, program).reduce<Fit>(
        (best, wanted) => bestFit(best, this.fitWanted(program, wanted)),
        "no",
      );
    } catch (error) {
      if (error instanceof RangeError) return "maybe";
      throw error;
    }
  }

  private reading(program: string, valued: readonly string[]): Reading {
    const key = valued.length > 0 ? [program, ...valued].join("\0") : program;
    let reading = this.readings.get(key);
    if (!reading) {
      for (const { text } of this.args)
        this.budget.spend(text.startsWith("-") ? STEPS_PER_LETTER * Math.min(text.length, 64) : STEPS_PER_WORD);
      reading = readOptions(program, this.args, valued);
      this.readings.set(key, reading);
    }
    return reading;
  }

  private fitWord(pattern: string, word: Term): Fit {
    const perCharacter = pattern.includes("?") ? pattern.length : Number(pattern.includes("*")) / 8;
    this.budget.spend(STEPS_PER_WORD + word.text.length * perCharacter);
    return fitOf(pattern, word);
  }

  private fitWanted(program: string, { operands, options, valued }: Wanted): Fit {
    const reading = this.reading(program, valued);
    let fit = this.fitOperands(program, operands, reading);
    for (const option of options) {
      if (fit === "no") break;
      fit = worstFit(
        fit,
        this.fitOption(option, reading, operands.length === 0 ? this.ownWords(program, reading) : undefined),
      );
    }
    return fit;
  }

  /** The options after a script or a wrapped command are not the program's. Gives where its own end at the earliest and latest. */
  private ownWords(program: string, { roles }: Reading): [number, number] | undefined {
    const { shell, interpreter, starts, after } = programOf(program);
    if (!shell && interpreter?.script !== "first" && (!starts || after)) return undefined;
    const isOperand = (at: number): boolean =>
      roles[at] === "operand" && !this.args[at]?.gap && !this.args[at]?.text.startsWith("+");
    const ends = [
      roles.findIndex((_, at) => isOperand(at)),
      roles.findIndex((_, at) => isOperand(at) && roles[at - 1] !== "open"),
    ];
    const [earliest = 0, latest = 0] = ends.map((at) => (at < 0 ? roles.length : at));
    return [earliest, latest];
  }

  private fitOption(
    wanted: WantedOption,
    { options, roles, end }: Reading,
    [certainEnd, ownEnd] = [roles.length, roles.length],
  ): Fit {
    this.budget.spend(2 * (options.length + roles.length));
    let best: Fit = "no";
    for (const option of options) {
      if (option.at >= ownEnd || best === "yes") break;
      const fit = this.fitOne(wanted, option);
      best = bestFit(best, option.doubtful || option.at > certainEnd ? worstFit(fit, "maybe") : fit);
    }
    const valuesAttached = new Set(options.filter(({ value }) => value?.gap).map(({ at }) => at));
    const mayHold = (word: Term, at: number): boolean =>
      at < Math.min(end, ownEnd) &&
      (word.gap?.many || (roles[at] !== "value" && !valuesAttached.has(at))) &&
      mayBecome(word, wanted.name);
    return best === "no" && this.args.some(mayHold) ? "maybe" : best;
  }

  private fitOne({ name, value }: WantedOption, option: Option): Fit {
    const word = this.args[option.at] ?? { text: "" };
    if (isGlob(name)) {
      // "-*r*" must not find the r of -f's other name, --force.
      const names = option.names.filter((each) => each.startsWith("--") === name.startsWith("--"));
      return names.reduce<Fit>((best, text) => bestFit(best, this.fitWord(name, { text })), this.fitWord(name, word));
    }
    const fit = fitName(name, option);
    if (fit === "no") return fit;
    if (value !== undefined) return option.value ? worstFit(fit, this.fitWord(value, option.value)) : "no";
    if (!option.valued && option.value?.text === "false" && !option.value.gap) return "no";
    return word.gap && !option.value && option.name.length > 2 ? "maybe" : fit;
  }

  /** Whether the arguments start with the patterns, once options are passed over. */
  private fitOperands(program: string, patterns: readonly string[], { roles }: Reading): Fit {
    const { args } = this;
    /** For each coming argument: how many patterns may have been met before it, and whether for certain. */
    const reached = new Map<number, Map<number, boolean>>();
    let best: Fit = "no";
    const reach = (index: number, met: number, certain: boolean): void => {
      if (met === patterns.length) best = bestFit(best, certain ? "yes" : "maybe");
      else {
        const states = reached.get(index) ?? new Map<number, boolean>();
        reached.set(index, states.set(met, certain || states.get(met) === true));
      }
    };

    reach(0, 0, true);
    for (const [index, arg] of args.entries()) {
      if (reached.size === 0) break;
      const role = roles[index];
      for (const [met, certain] of reached.get(index) ?? []) {
        // The value of an option is never the subcommand, unless it may be several words.
        const isCandidate = role !== "value" || met > 0 || arg.gap?.many || programOf(program).noSubcommands;
        const fit = isCandidate ? this.fitWord(patterns[met] ?? "", arg) : "no";
        if (fit !== "no") reach(index + 1, met + 1, certain && fit === "yes");
        if (arg.gap?.many) {
          if (fit !== "no") reach(index, met + 1, false);
          reach(index + 1, met, false);
        }
        const isPassed = role !== "operand" || /^[-+]/.test(arg.text);
        const isUnknown =
          arg.gap !== undefined && arg.text === "" && arg.gap.tail === "" && (role !== "value" || arg.gap.many);
        if (isPassed || isUnknown) reach(index + 1, met, certain && isPassed && !isUnknown);
        if (role !== "open" && !isUnknown) continue;
        reach(index + 2, met, false);
        if (args[index + 1]?.gap?.many) reach(index + 1, met, false);
      }
      reached.delete(index);
    }
    return best;
  }
}
