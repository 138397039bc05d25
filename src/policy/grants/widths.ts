import { posix } from "node:path";
import { interpretedScriptOf, shellScriptOf } from "../../shell/command.ts";
import { programOf, runsItsArguments } from "../../shell/programs.ts";
import { valuesOf } from "../../shell/word.ts";
import { whyUnreadable } from "../allowlist/coverage.ts";
import { exactArgPattern } from "../allowlist/entries.ts";
import type { AllowlistEntry } from "../document.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { grantFor } from "./grants.ts";

export const SCOPES = ["exact", "subcommand", "script", "program"] as const;
export type Scope = (typeof SCOPES)[number];

/** One width at which a command can be granted, as the allowlist entry that says so. */
export interface Width {
  scope: Scope;
  pattern: string;
  argPattern?: string;
}

/** With a NUL in the expression, upstream puts one after each argument, so a word cannot be a longer word's start. */
function firstArgumentIs(word: string): string {
  return `^${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}\0`;
}

function firstArgumentOf(argPattern: string): string | undefined {
  return /^\^((?:\\\W|[^\\^$.*+?()[\]{}|\0])+)\0$/.exec(argPattern)?.[1]?.replace(/\\(.)/gs, "$1");
}

/** The widths that make sense for a command, narrowest first. `isScript` tells a script from a binary. */
export function widthsOf(command: ResolvedCommand, strict: boolean, isScript: (path: string) => boolean): Width[] {
  const [step, another] = command.steps;
  const program = step && command.files.get(step.program)?.realPath;
  if (!step || !program || another || whyUnreadable(command) || /[*?]/.test(program)) return [];
  const exact = grantFor(command, strict).patterns.map((entry): Width => ({ scope: "exact", ...entry }));

  const scriptWord = shellScriptOf(step)[0] ?? interpretedScriptOf(step);
  const script = scriptWord && command.files.get(scriptWord)?.realPath;
  if (script && step.shellCall) return exact.length > 0 ? [...exact, { scope: "script", pattern: script }] : [];
  if (script) {
    return [
      { scope: "exact", pattern: program, argPattern: exactArgPattern(valuesOf(step.args), command.cwd) },
      { scope: "script", pattern: program, argPattern: firstArgumentIs(script) },
    ];
  }

  const names = [step.program.value, program];
  const first = step.args[0]?.expansion === "none" ? step.args[0].value : "";
  const widths = [...exact];
  if (
    /^[a-z][a-z\d:_-]{0,39}$/.test(first) &&
    !names.some((name) => programOf(name).noSubcommands || runsItsArguments(name, first))
  )
    widths.push({ scope: "subcommand", pattern: program, argPattern: firstArgumentIs(first) });
  if (names.some((name) => runsItsArguments(name))) return widths;
  if (isScript(program)) widths.push({ scope: "script", pattern: program });
  return [...widths, { scope: "program", pattern: program }];
}

/** An entry's width, read from its shape, and what it allows in plain words. A hand-written expression is "custom". */
export function describeEntry({ pattern, argPattern }: Pick<AllowlistEntry, "pattern" | "argPattern">): {
  scope: Scope | "custom";
  allows: string;
} {
  if (pattern.startsWith("=command:")) return { scope: "exact", allows: "one command line, stored as a hash" };
  if (!argPattern) return { scope: "program", allows: `${pattern} with any arguments, in any directory` };
  if (argPattern.startsWith("sha256:"))
    return { scope: "exact", allows: `${pattern} with the same arguments, in the same directory` };
  const first = firstArgumentOf(argPattern);
  if (first === undefined) return { scope: "custom", allows: `${pattern} with arguments that match ${argPattern}` };
  return posix.isAbsolute(first)
    ? { scope: "script", allows: `the script ${first}, run by ${pattern}, with any arguments, even after it is edited` }
    : { scope: "subcommand", allows: `${pattern} ${first} with any further arguments, in any directory` };
}
