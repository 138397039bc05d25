import { escapeReasonOf } from "../policy/confinement.ts";
import { grantFor } from "../policy/grants/grants.ts";
import { describeEach } from "../policy/reasons.ts";
import type { RunRequest } from "../policy/request.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { isOpenEnded, type ParsedCommand } from "../shell/command.ts";
import { shellQuote, valuesOf } from "../shell/word.ts";
import type { Judgement } from "./judge.ts";
import { offersFor } from "./offers.ts";
import type { Prompt } from "./prompt.ts";

/** An agent's own text, without the shell that a Gateway puts around it. */
export function shownCommand({ words, payload }: ParsedCommand): string {
  const argv = valuesOf(words);
  const isAgentText =
    argv.length === 3 && argv[0] === "/bin/sh" && payload !== undefined && /^-l?c$/.test(argv[1] ?? "");
  return isAgentText ? (argv[2] ?? "") : argv.map(shellQuote).join(" ");
}

/** The one builder of prompts for a command. `agentId` is the agent that a grant may be given to. */
export function promptFor(
  request: RunRequest,
  judgement: Judgement,
  variables: readonly string[],
  agentId: string | undefined,
): Prompt {
  const { command, policy, verdict } = judgement;
  const grantHelps = judgement.grantsHelp && !verdict.hit && agentId !== undefined && policy.ask.value !== "always";
  const offersAlways = grantHelps && grantFor(command, policy).patterns.length > 0;
  const specific = verdict.reasons.filter((reason) => reason.kind !== "level" || reason.value === "always");
  return {
    command: shownCommand(command),
    why: verdict.kind === "allow" ? ["the Gateway's own policy asks"] : describeEach(specific),
    openEnded: isOpenEnded(command) || verdict.reasons.some((reason) => reason.kind === "uncovered" && !reason.found),
    confined: judgement.confinedIfApproved,
    agentSays: escapeReasonOf(command) || undefined,
    cwd: command.cwd,
    programs: [...new Set(command.steps.flatMap((step) => command.files.get(step.program)?.realPath ?? []))],
    agentId: request.agentName,
    sessionKey: request.sessionKey,
    variables,
    rule: verdict.hit && describeHit(verdict.hit),
    choices: offersAlways ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
    offers: judgement.grantsHelp ? offersFor(judgement, agentId) : [],
  };
}
