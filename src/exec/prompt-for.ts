import { grantFor } from "../policy/grants/grants.ts";
import type { RunRequest } from "../policy/request.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { shellQuote, valuesOf } from "../shell/word.ts";
import type { Judgement } from "./judge.ts";
import { offersFor } from "./offers.ts";
import type { Prompt } from "./prompt.ts";

/** The one builder of prompts for a command. `agentId` is the agent that a grant may be given to. */
export function promptFor(
  request: RunRequest,
  judgement: Judgement,
  variables: readonly string[],
  agentId: string | undefined,
): Prompt {
  const { command, policy, verdict } = judgement;
  const grantHelps = !verdict.hit && agentId !== undefined && policy.ask.value !== "always";
  const offersAlways = grantHelps && grantFor(command, policy.strictInlineEval).patterns.length > 0;
  return {
    command: valuesOf(command.words).map(shellQuote).join(" "),
    cwd: command.cwd,
    programs: [...new Set(command.steps.flatMap((step) => command.files.get(step.program)?.realPath ?? []))],
    agentId: request.agentName,
    sessionKey: request.sessionKey,
    variables,
    rule: verdict.hit && describeHit(verdict.hit),
    choices: offersAlways ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
    offers: offersFor(judgement, agentId),
  };
}
