import { posix } from "node:path";
import { interpretedScriptOf, type Step, shellScriptOf } from "../../shell/command.ts";
import { isShell } from "../../shell/shells.ts";
import { programName, valuesOf, type Word } from "../../shell/word.ts";
import { isWrapper } from "../../shell/wrappers.ts";
import type { AllowlistEntry } from "../document.ts";
import type { Policy } from "../effective.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { Budget } from "./arg-pattern.ts";
import { type Candidate, findEntry, type Machine } from "./entries.ts";
import { isSafeBinUse } from "./safe-bins.ts";

/** What lets one step run without a person. */
export type Cover =
  { step: Step; by: "entry"; entry: AllowlistEntry } | { step: Step; by: "safe-bin" | "skill" | "builtin" | "nothing" };

export interface Coverage {
  covers: Cover[];
  /** Why the allowlist does not cover the command. Empty when it does. */
  gaps: string[];
}

/** A shell or wrapper that is named by its path is taken for what its name says only here. */
const SYSTEM_DIRS = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

export function candidateOf(command: ResolvedCommand, step: Step, [program, ...args]: readonly Word[]): Candidate {
  return {
    realPath: program && command.files.get(program)?.realPath,
    bareName: program === step.program && !program.value.includes("/") ? program.value : undefined,
    args: valuesOf(args),
    cwd: step.moved ? undefined : command.cwd,
  };
}

function isGenuine(command: ResolvedCommand, carrier: Word): boolean {
  const path = command.files.get(carrier)?.path;
  return path !== undefined && (!carrier.value.includes("/") || SYSTEM_DIRS.includes(posix.dirname(path)));
}

/** A link that gives `sudo` or a shell another name gets past the tables of names. */
function isDisguised(name: string, realPath: string): boolean {
  return (isShell(realPath) && !isShell(name)) || (isWrapper(realPath) && programName(realPath) !== programName(name));
}

/** Why nothing can match this command, whatever is listed. */
export function obstacleOf(command: ResolvedCommand): string | undefined {
  if (command.obstacle) return command.obstacle;
  // Outside a shell the wrappers are dropped, so it does not matter what they are.
  const impostor = command.payload && command.carriers.find((carrier) => !isGenuine(command, carrier));
  if (impostor) return `${impostor.value} is neither found in PATH nor in a system directory`;
  for (const { program, moved } of command.steps) {
    const realPath = command.files.get(program)?.realPath;
    if (realPath && isDisguised(program.value, realPath)) return `${program.value} is a link to ${realPath}`;
    if (moved && !realPath && program.value.includes("/")) return `${program.value} cannot be located after a cd`;
  }
  return undefined;
}

function coverOf(
  command: ResolvedCommand,
  step: Step,
  policy: Policy,
  skillBins: readonly string[],
  machine: Machine,
  budget: Budget,
): Cover {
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

/** Compares every step of a command with the allowlist, the safe bins and the skills' programs. */
export function coverageOf(
  command: ResolvedCommand,
  policy: Policy,
  skillBins: readonly string[],
  machine: Machine,
): Coverage {
  const obstacle = obstacleOf(command);
  if (obstacle) return { covers: [], gaps: [`no entry can match: ${obstacle}`] };
  const budget = new Budget();
  const covers = command.steps.map((step) => coverOf(command, step, policy, skillBins, machine, budget));
  const gaps = covers
    .filter((cover) => cover.by === "nothing")
    .map(({ step }) => {
      const realPath = command.files.get(step.program)?.realPath;
      return realPath ? `no entry matches ${realPath} with these arguments` : `${step.program.value} was not found`;
    });
  if (gaps.length > 0 && budget.exhausted) gaps.push("the argPatterns need too many steps for these arguments");
  return { covers, gaps };
}
