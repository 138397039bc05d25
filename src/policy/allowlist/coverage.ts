import { posix } from "node:path";
import { interpretedScriptOf, type Step, shellScriptOf } from "../../shell/command.ts";
import { isNeverMatched, isShell, runsItsArguments, tableName } from "../../shell/programs.ts";
import { valuesOf, type Word } from "../../shell/word.ts";
import type { AllowlistEntry } from "../document.ts";
import type { Policy } from "../effective.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { Budget } from "./arg-pattern.ts";
import { type Candidate, findEntry } from "./entries.ts";
import { isSafeBinUse } from "./safe-bins.ts";

/** What lets one step run without a person. */
export type Cover =
  { step: Step; by: "entry"; entry: AllowlistEntry } | { step: Step; by: "safe-bin" | "skill" | "builtin" | "nothing" };

/** A shell or wrapper that is named by its path is taken for what its name says only here. */
const SYSTEM_DIRS = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

export function candidateOf(command: ResolvedCommand, step: Step, [program, ...args]: readonly Word[]): Candidate {
  const realPath = program && command.files.get(program)?.realPath;
  return {
    realPath,
    runsItsArguments: [program?.value, realPath].some((path) => path && runsItsArguments(path, args[0]?.value)),
    bareName: program === step.program && !program.value.includes("/") ? program.value : undefined,
    args: valuesOf(args),
    cwd: step.moved ? undefined : command.cwd,
  };
}

function isGenuine(command: ResolvedCommand, wrapper: Word): boolean {
  const path = command.files.get(wrapper)?.path;
  return path !== undefined && (!wrapper.value.includes("/") || SYSTEM_DIRS.includes(posix.dirname(path)));
}

/** A link that gives `sudo` or a shell another name gets past the tables of names. */
function isDisguised(name: string, realPath: string): boolean {
  return (isShell(realPath) && !isShell(name)) || (isNeverMatched(realPath) && tableName(realPath) !== tableName(name));
}

/** Why nothing can match this command, whatever is listed. */
export function whyUnreadable(command: ResolvedCommand): string | undefined {
  if (command.unreadable) return command.unreadable;
  // Outside a shell the wrappers are dropped, so it does not matter what they are.
  const impostor = command.payload && command.wrappers.find((wrapper) => !isGenuine(command, wrapper));
  if (impostor) return `${impostor.value} is neither found in PATH nor in a system directory`;
  for (const { program, moved } of command.steps) {
    const realPath = command.files.get(program)?.realPath;
    if (realPath && isDisguised(program.value, realPath)) return `${program.value} is a link to ${realPath}`;
    if (moved && !realPath && program.value.includes("/")) return `${program.value} cannot be located after a cd`;
  }
  return undefined;
}

/** What lets one step run, among the allowlist, the safe bins and the skills' programs. */
export function coverOf(
  command: ResolvedCommand,
  step: Step,
  policy: Policy,
  skillBins: readonly string[],
  budget = new Budget(),
): Cover {
  const machine = { home: command.home, platform: process.platform };
  if (step.kind === "builtin") return { step, by: "builtin" };
  const candidate = candidateOf(command, step, [step.program, ...step.args]);
  const script = shellScriptOf(step);
  const entry =
    findEntry(
      policy.allowlist,
      { ...candidate, needsArgPattern: step.shellCall && step.args.length > 0 },
      machine,
      budget,
    ) ??
    (script.length > 0 && isGenuine(command, step.program)
      ? findEntry(policy.allowlist, candidateOf(command, step, script), machine, budget)
      : undefined);
  if (entry) return { step, by: "entry", entry };

  // A grant for a script names it by its real path, and holds however the command spells that.
  const interpreted = interpretedScriptOf(step);
  const scriptPath = interpreted && command.files.get(interpreted)?.realPath;
  const byScript = scriptPath
    ? findEntry(policy.allowlist, { ...candidate, args: [scriptPath, ...candidate.args.slice(1)] }, machine, budget)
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
