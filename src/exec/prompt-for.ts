import { grantFor } from "../policy/grants/grants.ts";
import { describeEach } from "../policy/reasons.ts";
import type { RunRequest } from "../policy/request.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { isOpenEnded } from "../shell/command.ts";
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
  const offersAlways = grantHelps && grantFor(command, policy).patterns.length > 0;
  const argv = valuesOf(command.words);
  const isAgentText =
    argv.length === 3 && argv[0] === "/bin/sh" && command.payload !== undefined && /^-l?c$/.test(argv[1] ?? "");
  const specific = verdict.reasons.filter((reason) => reason.kind !== "level" || reason.value === "always");
  return {
    command: isAgentText ? (argv[2] ?? "") : argv.map(shellQuote).join(" "),
    why: verdict.kind === "allow" ? ["the Gateway's own policy asks"] : describeEach(specific),
    openEnded: isOpenEnded(command) || verdict.reasons.some((reason) => reason.kind === "uncovered" && !reason.found),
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
