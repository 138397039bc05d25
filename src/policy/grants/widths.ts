import { posix } from "node:path";
import { wordSet } from "../../base/word-set.ts";
import { interpretedScriptOf, shellScriptOf } from "../../shell/command.ts";
import { isInterpreter } from "../../shell/interpreters.ts";
import { isShell } from "../../shell/shells.ts";
import { programName, valuesOf } from "../../shell/word.ts";
import { isWrapper } from "../../shell/wrappers.ts";
import { obstacleOf } from "../allowlist/coverage.ts";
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

/** Any of their arguments may be a command, or code. */
const RUNS_ANYTHING = wordSet(`
  at batch chronic crontab daemonize dtrace dtruss ed emacs entr esno ex expect fakeroot gio hyperfine ipython irb java
  jiti jshell lldb ltrace luajit mosh nvim open parallel perf pnpx rlwrap run-parts screen sg sqlite3 ssh sshpass strace
  swift tclsh tmux ts-node ts-node-esm tsx uvx valgrind vi vim vite-node watchexec wine wish xdg-open xterm
`);
/** Some of their subcommands run what they are given. */
const HAS_RUNNING_SUBCOMMANDS = wordSet(`
  asdf bundle cargo conda direnv docker dotnet flatpak go kubectl launchctl mamba micromamba mise nix npm pdm pipenv pipx
  pnpm podman poetry rustup snap uv yarn
`);
const RUNNING_SUBCOMMANDS = wordSet("asuser bsexec compose container develop dlx exec run shell submit tool x");
/** Their first word is an operand, and the words after it can do as much as it does. */
const WITHOUT_SUBCOMMANDS = wordSet(`
  cat chgrp chmod chown cp curl dd diff grep head kill killall less ln ls mkdir mv pkill rg rm rmdir rsync scp shred tail
  tar tee truncate unzip wc wget zip
`);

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
  if (!step || !program || another || obstacleOf(command) || /[*?]/.test(program)) return [];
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

  const names = [step.program.value, program].map(programName);
  const isAny = (set: ReadonlySet<string>): boolean => names.some((name) => set.has(name));
  const runsAnything = (name: string): boolean =>
    isShell(name) || isInterpreter(name) || isWrapper(name) || /^ld[-.].*so/.test(name);
  if (isAny(RUNS_ANYTHING) || names.some(runsAnything)) return exact;

  const widths = [...exact];
  const first = step.args[0]?.expansion === "none" ? step.args[0].value : "";
  const mayRun = isAny(HAS_RUNNING_SUBCOMMANDS);
  if (
    /^[a-z][a-z\d:_-]{0,39}$/.test(first) &&
    !isAny(WITHOUT_SUBCOMMANDS) &&
    !(mayRun && RUNNING_SUBCOMMANDS.has(first))
  )
    widths.push({ scope: "subcommand", pattern: program, argPattern: firstArgumentIs(first) });
  if (mayRun) return widths;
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

/** Short, and the same whenever the same thing is granted. An entry that carries it as its id was granted here. */
export function grantId(
  agentId: string,
  { pattern, argPattern }: Pick<AllowlistEntry, "pattern" | "argPattern">,
): string {
  return Bun.SHA256.hash(JSON.stringify([agentId, pattern, argPattern ?? ""]), "hex").slice(0, 8);
}
