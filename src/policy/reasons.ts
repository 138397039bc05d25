import type { Cover } from "./allowlist/coverage.ts";
import { isTimed } from "./document.ts";
import type { Sourced } from "./effective.ts";
import { describeHit, type RuleHit } from "./rules/rule-set.ts";

/** One fact behind a verdict. */
export type Reason =
  | ({ kind: "level"; name: "security" | "ask" | "askFallback" } & Sourced<string>)
  | { kind: "rule" | "rule-answered"; hit: RuleHit }
  | { kind: "cover"; cover: Cover; realPath?: string }
  | { kind: "unreadable"; why: string }
  | { kind: "inline-code" | "not-found"; program: string }
  | { kind: "approved"; how: string }
  | { kind: "denial" | "audit-suppression" | "exact-command" | "pattern-budget" };

function describeCover(cover: Cover, realPath: string | undefined): string {
  const { value } = cover.step.program;
  if (cover.by === "nothing")
    return realPath ? `no entry matches ${realPath} with these arguments` : `${value} was not found`;
  if (cover.by === "entry" && isTimed(cover.entry)) return `${value} matches the timed grant ${cover.entry.id}`;
  if (cover.by === "entry") return `${value} matches the entry ${cover.entry.pattern}`;
  return `${value} is ${cover.by === "skill" ? "a skill's program" : `a ${cover.by.replace("-", " ")}`}`;
}

export function describeReason(reason: Reason): string {
  switch (reason.kind) {
    case "level":
      return `${reason.name} is ${reason.value}, from ${reason.source}`;
    case "rule":
      return describeHit(reason.hit);
    case "rule-answered":
      return `answered on this machine, since ${describeHit(reason.hit)}`;
    case "cover":
      return describeCover(reason.cover, reason.realPath);
    case "unreadable":
      return `no entry can match: ${reason.why}`;
    case "inline-code":
      return `${reason.program} may run inline code, and strictInlineEval is on`;
    case "not-found":
      return `${reason.program} was not found`;
    case "approved":
      return `approved: ${reason.how}`;
    case "denial":
      return "the request carries a denial";
    case "audit-suppression":
      return "the command mentions security.audit.suppressions";
    case "exact-command":
      return "this exact command was granted";
    case "pattern-budget":
      return "the argPatterns need too many steps for these arguments";
  }
}

export function describeReasons(reasons: readonly Reason[]): string {
  return reasons.map(describeReason).join("; ");
}
