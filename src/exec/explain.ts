import { messageOf } from "../base/failure.ts";
import { asRefusal } from "../policy/as-refusal.ts";
import { asksToLeaveSandbox } from "../policy/confinement.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import type { ApprovalsDocument } from "../policy/document.ts";
import { describeEach } from "../policy/reasons.ts";
import { Refusal } from "../policy/refusal.ts";
import { type Change, remedyFor } from "../policy/remedy.ts";
import { BlockedVariables, type RunFields, type RunRequest, readRunRequest } from "../policy/request.ts";
import { type Rule, RuleSet } from "../policy/rules/rule-set.ts";
import { eventually } from "../state/files/waiting.ts";
import type { Judge, Judgement } from "./judge.ts";

export interface Explanation {
  verdict: Verdict["kind"];
  reasons: string[];
  /** Whether it would run in the sandbox: now, or once it was approved. */
  confined: boolean;
  /** The file, or the part of one, that decided. */
  layer?: string;
  rule?: Rule;
  programs: { name: string; path: string | null }[];
  /** What would let it run unasked: empty when it does already, null when nothing short of security=full would. */
  changes: Change[] | null;
}

function layerOf({ verdict, policy }: Judgement): string {
  if (verdict.hit) return "rules.json5";
  if (asksToLeaveSandbox(verdict)) return "the setting sandbox.mode";
  if (verdict.reasons[0]?.kind === "inline-code") return "strictInlineEval in openclaw.json";
  return verdict.kind === "ask" && policy.ask.value === "always" ? policy.ask.source : policy.security.source;
}

/** Each rule that is in the way, since removing the strictest only uncovers the next. */
function rulesInTheWay(judge: Judge, judgement: Judgement, agentId: string): Change[] {
  const changes: Change[] = [];
  let rules = judge.state.rules();
  for (;;) {
    const rule = judge.ruleFor(judgement.command, agentId, rules)?.rule;
    if (!rule) return changes;
    changes.push({ kind: "remove-rule", where: "rules.json5", rule });
    rules = new RuleSet(rules.all.filter((other) => other !== rule));
  }
}

function changesFor(
  judge: Judge,
  request: RunRequest & { agentId: string },
  judgement: Judgement,
  document: ApprovalsDocument,
): Change[] | null {
  if (judgement.verdict.kind === "allow") return [];
  if (asksToLeaveSandbox(judgement.verdict)) return null;
  const { command, policy } = judgement;
  const edits =
    decide(request, command, policy).kind === "allow"
      ? []
      : remedyFor(command, request.agentId, document, judge.state.execConfig());
  return edits ? [...rulesInTheWay(judge, judgement, request.agentId), ...edits] : null;
}

/** The verdict that a request would get, and why. It runs nothing and writes nothing. */
export async function explain(judge: Judge, fields: RunFields, agentId: string): Promise<Explanation> {
  try {
    const request = { ...readRunRequest({ ...fields, agentId }), agentId };
    await judge.confinement.probe(request);
    const { document } = await judge.state.approvals.peek();
    const judgement = await eventually(() => judge.judge(request, document));
    const { verdict, command } = judgement;
    const started = command.steps.filter(({ kind }) => kind === "program").map(({ program }) => program);
    return {
      verdict: verdict.kind,
      reasons: describeEach(verdict.reasons),
      confined: verdict.kind === "ask" ? judgement.confinedIfApproved : judgement.confined,
      layer: layerOf(judgement),
      rule: verdict.hit?.rule,
      programs: [...command.wrappers, ...started].map((word) => ({
        name: word.value,
        path: command.files.get(word)?.realPath ?? null,
      })),
      changes: changesFor(judge, request, judgement, document),
    };
  } catch (error) {
    if (!(error instanceof BlockedVariables || asRefusal(error) instanceof Refusal)) throw error;
    return { verdict: "deny", reasons: [messageOf(error)], confined: false, programs: [], changes: null };
  }
}
