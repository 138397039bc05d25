import { posix } from "node:path";
import { interpretedScriptOf, type Step, shellScriptOf } from "../../shell/command.ts";
import { takesUnseenCode } from "../../shell/inline-code.ts";
import { programOf, runsItsArguments } from "../../shell/programs.ts";
import { candidateOf, subjectOf } from "../allowlist/coverage.ts";
import { exactArgPattern, firstArgumentIs, firstArgumentOf } from "../allowlist/entries.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { type Granted, isOwnName } from "./identity.ts";

/** Narrowest first. */
export const SCOPES = ["exact", "subcommand", "script", "program"] as const;
export type Scope = (typeof SCOPES)[number];

/** One width at which a step can be granted. */
export interface Width extends Granted {
  scope: Scope;
}

/** The widths that make sense for one step, narrowest first. `isScript` tells a script from a binary. */
export function widthsOf(command: ResolvedCommand, step: Step, isScript: (path: string) => boolean): Width[] {
  const words = subjectOf(step);
  const { realPath: pattern, args, moreArgs, cwd } = candidateOf(command, step, words);
  const name = posix.basename(words[0]?.value ?? "");
  // A "*" in a file's name would turn the stored path into a glob.
  if (!pattern || /[*?]/.test(pattern)) return [];
  if (step.shellCall && shellScriptOf(step).length === 0) return [];
  const names = programOf(pattern).multiCall ? [name] : [name, pattern];
  if (names.some((each) => takesUnseenCode(each, step, command.feedsInput))) return [];

  const widths: Width[] = [];
  const add = (scope: Scope, argPattern?: string): Width[] => {
    widths.push({ scope, pattern, argPattern, name });
    return widths;
  };
  if (cwd !== undefined && !moreArgs) add("exact", exactArgPattern(args, cwd));
  if (step.shellCall) return add("script");
  const interpreted = interpretedScriptOf(step);
  const script = interpreted && command.files.get(interpreted)?.realPath;
  if (script) return add("script", firstArgumentIs(script));

  const first = step.args[0]?.expansion === "none" ? step.args[0].value : "";
  const hasSubcommand = !names.some((each) => programOf(each).noSubcommands || runsItsArguments(each, first));
  if (hasSubcommand && /^[a-z][a-z\d:_-]{0,39}$/.test(first)) add("subcommand", firstArgumentIs(first));
  if (names.some((each) => runsItsArguments(each))) return widths;
  if (isScript(pattern)) add("script");
  return add("program");
}

/** An entry's width, read from its shape, and what it allows in plain words. A hand-written expression is "custom". */
export function describeEntry({ pattern, argPattern, name }: Granted): { scope: Scope | "custom"; allows: string } {
  if (pattern.startsWith("=command:")) return { scope: "exact", allows: "one command line, stored as a hash" };
  const program = name && !isOwnName(name, pattern) ? `${name} (${pattern})` : pattern;
  if (!argPattern) return { scope: "program", allows: `${program} with any arguments, in any directory` };
  if (argPattern.startsWith("sha256:"))
    return { scope: "exact", allows: `${program} with the same arguments, in the same directory` };
  const first = firstArgumentOf(argPattern);
  if (first === undefined) return { scope: "custom", allows: `${program} with arguments that match ${argPattern}` };
  return posix.isAbsolute(first)
    ? { scope: "script", allows: `the script ${first}, run by ${program}, with any arguments, even after it is edited` }
    : { scope: "subcommand", allows: `${program} ${first} with any further arguments, in any directory` };
}
