import { codeOf, messageOf } from "../base/failure.ts";
import { type Cover, coverageOf } from "../policy/allowlist/coverage.ts";
import { decide, type Verdict } from "../policy/decide.ts";
import type { ApprovalsDocument } from "../policy/document.ts";
import type { Policy } from "../policy/effective.ts";
import { Refusal } from "../policy/refusal.ts";
import { type Change, remedyFor } from "../policy/remedy.ts";
import { type RunFields, type RunRequest, readRunRequest } from "../policy/request.ts";
import { type Rule, RuleSet } from "../policy/rules/rule-set.ts";
import { asRefusal, type Judge, type Judgement } from "./judge.ts";

export interface Explanation {
  verdict: Verdict["kind"];
  reasons: string[];
  /** The file, or the part of one, that decided. */
  layer?: string;
  rule?: Rule;
  programs: { name: string; path: string | null }[];
  /** What would let it run unasked: empty when it does already, null when nothing short of security=full would. */
  changes: Change[] | null;
}

function layerOf({ verdict, policy }: Judgement): string {
  if (verdict.hit) return "rules.json5";
  const [first = ""] = verdict.reasons;
  if (first.includes("strictInlineEval")) return "strictInlineEval in openclaw.json";
  if (verdict.kind === "ask" && policy.ask.value === "always") return policy.ask.source;
  return policy.security.source;
}

/** Each rule that is in the way, since removing the strictest only uncovers the next. */
function rulesInTheWay(judge: Judge, judgement: Judgement, agentId: string): Change[] {
  const changes: Change[] = [];
  let rules = judge.state.rules();
  for (;;) {
    const rule = judge.ruleFor(judgement, agentId, rules)?.rule;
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
  const { command, where, verdict } = judgement;
  if (verdict.kind === "allow") return [];
  const machine = { home: where.home, platform: process.platform };
  const verdictUnder = (policy: Policy): Verdict => decide(request, command, policy, machine);
  const coversUnder = (policy: Policy): Cover[] => coverageOf(command, policy, [], machine).covers;
  const subject = { command, agentId: request.agentId, verdictUnder, coversUnder };
  const edits =
    verdictUnder(judgement.policy).kind === "allow" ? [] : remedyFor(subject, document, judge.state.execConfig());
  return edits ? [...rulesInTheWay(judge, judgement, request.agentId), ...edits] : null;
}

/** The verdict that a request would get, and why. It runs nothing and writes nothing. */
export async function explain(judge: Judge, fields: RunFields, agentId: string): Promise<Explanation> {
  try {
    const request = { ...readRunRequest({ ...fields, agentId }), agentId };
    const { document } = await judge.state.approvals.peek();
    const judgement = judge.judge(request, document);
    const { verdict, command } = judgement;
    const started = command.steps.filter(({ kind }) => kind === "program").map(({ program }) => program);
    return {
      verdict: verdict.kind,
      reasons: verdict.reasons,
      layer: layerOf(judgement),
      rule: verdict.hit?.rule,
      programs: [...command.carriers, ...started].map((word) => ({
        name: word.value,
        path: command.files.get(word)?.realPath ?? null,
      })),
      changes: changesFor(judge, request, judgement, document),
    };
  } catch (error) {
    const refusedOutright = codeOf(error) === "INVALID_REQUEST" && messageOf(error).startsWith("SYSTEM_RUN_DENIED");
    if (!refusedOutright && !(asRefusal(error) instanceof Refusal)) throw error;
    return { verdict: "deny", reasons: [messageOf(error)], programs: [], changes: null };
  }
}
