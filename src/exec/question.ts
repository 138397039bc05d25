import type { ApprovalsDocument } from "../policy/document.ts";
import type { Variables } from "../policy/environment.ts";
import { grantFor } from "../policy/grants/grants.ts";
import type { RunRequest } from "../policy/request.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { type PolicySnapshot, takeSnapshot } from "../policy/snapshot.ts";
import { shellQuote, valuesOf } from "../shell/word.ts";
import { type Binding, bindingOf } from "./binding.ts";
import type { Judgement } from "./judge.ts";
import { offersFor } from "./offers.ts";
import type { Prompt } from "./prompt.ts";

/** What the owner is asked, and what the answer is bound to. */
export type Question = {
  kind: "question";
  prompt: Prompt;
  snapshot: PolicySnapshot;
  binding: Binding;
  reasons: string[];
};

export function question(
  request: RunRequest,
  judgement: Judgement,
  document: ApprovalsDocument,
  overrides: Variables,
): Question {
  const { command, where, policy, verdict } = judgement;
  const grantHelps = !verdict.hit && request.agentId !== undefined && policy.ask.value !== "always";
  const offersAlways = grantHelps && grantFor(command, policy.strictInlineEval).patterns.length > 0;
  const prompt: Prompt = {
    command: valuesOf(command.words).map(shellQuote).join(" "),
    cwd: where.cwd,
    programs: [...new Set(command.steps.flatMap((step) => command.files.get(step.program)?.realPath ?? []))],
    agentId: request.agentName,
    sessionKey: request.sessionKey,
    variables: Object.keys(overrides),
    rule: verdict.hit && describeHit(verdict.hit),
    choices: offersAlways ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
    offers: offersFor(judgement, request.agentId),
  };
  const snapshot = takeSnapshot(document, request.agentId);
  return { kind: "question", prompt, snapshot, binding: bindingOf(command, where), reasons: verdict.reasons };
}
