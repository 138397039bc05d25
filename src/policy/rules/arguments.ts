import { type Fit, fitOf, type Term } from "../../shell/calls/term.ts";
import { programOf, takesValue } from "../../shell/programs.ts";

/** Whether a program's arguments start with the patterns, once options that the patterns do not name are passed over. */
export function fitArguments(program: string, patterns: readonly string[], args: readonly Term[]): Fit {
  // Only for a program that starts no command does the table have every option that takes a value.
  const row = programOf(program);
  const knowsOptions = row.valued !== undefined && !row.starts;
  /** For each coming argument: how many patterns may have been met before it, and whether for certain. */
  const reached = new Map<number, Map<number, boolean>>();
  let best: Fit = "no";
  const reach = (index: number, met: number, certain: boolean): void => {
    if (met === patterns.length) best = certain || best === "yes" ? "yes" : "maybe";
    else {
      const states = reached.get(index) ?? new Map<number, boolean>();
      reached.set(index, states.set(met, certain || states.get(met) === true));
    }
  };

  reach(0, 0, true);
  for (const [index, arg] of args.entries()) {
    if (reached.size === 0) break;
    for (const [met, certain] of reached.get(index) ?? []) {
      const fit = fitOf(patterns[met] ?? "", arg);
      if (fit !== "no") reach(index + 1, met + 1, certain && fit === "yes");
      if (arg.gap?.many) {
        if (fit !== "no") reach(index, met + 1, false);
        reach(index + 1, met, false);
      }
      const isOption = /^[-+]/.test(arg.text);
      if (!isOption && !(arg.gap && arg.text === "" && arg.gap.tail === "")) continue;
      const valued = met === 0 && !arg.gap && knowsOptions ? takesValue(row, arg.text) : undefined;
      if (!valued) reach(index + 1, met, certain && isOption);
      if (valued === false || (!valued && /^--$|=/.test(arg.text))) continue;
      reach(index + 2, met, certain && valued === true);
      if (args[index + 1]?.gap?.many) reach(index + 1, met, false);
    }
    reached.delete(index);
  }
  return best;
}
