import { posix } from "node:path";
import { interpretedScriptOf, type Step, shellScriptOf } from "../../shell/command.ts";
import type { Hazard } from "../../shell/hazard.ts";
import { isNeverMatched, isShell, programOf, runsItsArguments, tableName } from "../../shell/programs.ts";
import { isComputed, valuesOf, type Word } from "../../shell/word.ts";
import type { AllowlistEntry } from "../document.ts";
import type { Policy } from "../effective.ts";
import { grantedName, isOwnName } from "../grants/identity.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { Budget } from "./arg-pattern.ts";
import { type Candidate, commandMarker, findEntry } from "./entries.ts";
import { isSafeBinUse } from "./safe-bins.ts";

/** What lets one step run without a person. */
export type Cover =
  { step: Step; by: "entry"; entry: AllowlistEntry } | { step: Step; by: "safe-bin" | "skill" | "builtin" | "nothing" };

/** Where the system and its package managers keep programs. */
const SYSTEM_FILE = /^\/(usr|bin|sbin|nix\/store|opt\/(homebrew|local)|home\/linuxbrew\/\.linuxbrew)\//;

/** The script and its arguments where a shell runs one, or else the program and its own. */
export function subjectOf(step: Step): readonly Word[] {
  const script = shellScriptOf(step);
  return script.length > 0 ? script : [step.program, ...step.args];
}

export function candidateOf(command: ResolvedCommand, step: Step, [program, ...args]: readonly Word[]): Candidate {
  const realPath = program && command.files.get(program)?.realPath;
  const firstComputed = args.findIndex(isComputed);
  const names = [program?.value, realPath && !programOf(realPath).multiCall && realPath];
  return {
    realPath,
    bareName: program === step.program && !program.value.includes("/") ? program.value : undefined,
    args: valuesOf(firstComputed < 0 ? args : args.slice(0, firstComputed)),
    moreArgs: firstComputed >= 0,
    cwd: command.directories.get(step),
    runsItsArguments: names.some(
      (name) => name && runsItsArguments(name, firstComputed === 0 ? undefined : args[0]?.value),
    ),
  };
}

/** Whether a shell or wrapper is what its name says, so that we may look through it. */
function isGenuine(command: ResolvedCommand, word: Word): boolean {
  const realPath = command.files.get(word)?.realPath ?? "";
  const isSame = isShell(word.value) ? isShell(realPath) : tableName(realPath) === tableName(word.value);
  return SYSTEM_FILE.test(realPath) && (isSame || programOf(realPath).multiCall !== undefined);
}

/** A link that gives `sudo` or a shell another name gets past the table of programs. */
function isDisguised(name: string, realPath: string): boolean {
  if (programOf(realPath).multiCall) return false;
  return (isShell(realPath) && !isShell(name)) || (isNeverMatched(realPath) && tableName(realPath) !== tableName(name));
}

/** What keeps a command from running unasked even when each of its steps is covered. */
export function hazardsOf(command: ResolvedCommand, policy: Policy): Hazard[] {
  const { files, wrappers, steps, readers } = command;
  const isListed = (step: Step): boolean => coverOf(command, step, policy, []).by === "entry";
  // An interpreter that takes any arguments can read any file too.
  const anyCode = (step: Step): Step[] =>
    programOf(step.program.value).interpreter?.inline && !policy.strictInlineEval
      ? [{ ...step, args: readers[0]?.args ?? [] }]
      : [];
  const mayRead = readers.length > 0 && [...readers, ...steps.flatMap(anyCode)].some(isListed);
  const impostors = wrappers.filter((word) => files.has(word) && !isGenuine(command, word));
  const disguised = steps.filter(({ program }) => isDisguised(program.value, files.get(program)?.realPath ?? ""));
  return [
    ...command.hazards.filter(({ kind }) => kind !== "reads" || !mayRead),
    ...impostors.map((word): Hazard => ({ kind: "impostor", subject: files.get(word)?.path ?? word.value })),
    ...disguised.map(({ program }): Hazard => ({ kind: "disguised", subject: program.value })),
  ];
}

/** Whether a grant was given for this name of its file. */
function isGrantedName(grant: AllowlistEntry, word: Word, command: ResolvedCommand, policy: Policy): boolean {
  const name = posix.basename(word.value);
  const granted = grantedName(grant);
  if (granted) return granted === name;
  const recalled = policy.recallNames?.(grant) ?? [];
  if (recalled.length > 0) return recalled.includes(name);
  const marker = commandMarker("=node-command", command.text);
  return (
    isOwnName(name, grant.pattern) || (!!grant.source && policy.allowlist.some(({ pattern }) => pattern === marker))
  );
}

/** What lets one step run, among the allowlist, the safe bins and the skills' programs. */
export function coverOf(
  command: ResolvedCommand,
  step: Step,
  policy: Policy,
  skillBins: readonly string[],
  budget = new Budget(),
): Cover {
  if (step.kind === "builtin") return { step, by: "builtin" };
  const machine = { home: command.openclawHome ?? command.home, platform: process.platform };
  const find = (word: Word, candidate: Candidate): AllowlistEntry | undefined =>
    findEntry(
      policy.allowlist,
      { ...candidate, isGrantedName: (grant) => isGrantedName(grant, word, command, policy) },
      machine,
      budget,
    );
  const candidate = candidateOf(command, step, [step.program, ...step.args]);
  const [script] = shellScriptOf(step);
  const entry =
    find(step.program, {
      ...candidate,
      needsArgPattern: step.shellCall && (step.args.length > 0 || command.feedsInput),
    }) ??
    (script && isGenuine(command, step.program)
      ? find(script, candidateOf(command, step, subjectOf(step)))
      : undefined);
  if (entry) return { step, by: "entry", entry };

  // A grant for a script names it by its real path, and holds however the command spells that.
  const interpreted = interpretedScriptOf(step);
  const scriptPath = interpreted && command.files.get(interpreted)?.realPath;
  const byScript = scriptPath
    ? find(step.program, { ...candidate, args: candidate.args.with(0, scriptPath) })
    : undefined;
  if (byScript?.argPattern?.endsWith("\0")) return { step, by: "entry", entry: byScript };

  const { realPath, bareName, args } = candidate;
  if (!realPath) return { step, by: "nothing" };
  const literal = step.args.every((word) => word.expansion === "none");
  // A link called "tr" that leads to "rm" is no filter.
  const name = posix.basename(step.program.value);
  if (literal && posix.basename(realPath).endsWith(name) && isSafeBinUse(policy.safeBins, name, realPath, args)) {
    return { step, by: "safe-bin" };
  }
  const isSkill =
    policy.autoAllowSkills.value && !step.shellCall && bareName !== undefined && skillBins.includes(bareName);
  return { step, by: isSkill ? "skill" : "nothing" };
}
