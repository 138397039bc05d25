import { type Step, shellScriptOf } from "../shell/command.ts";
import { describeHazard, type Hazard } from "../shell/hazard.ts";
import type { Cover } from "./allowlist/coverage.ts";
import { isTimed } from "./document.ts";
import type { Sourced } from "./effective.ts";
import { idWithoutName } from "./grants/identity.ts";
import { describeHit, type RuleHit } from "./rules/rule-set.ts";

const MAX_SHOWN = 12;

/** One fact behind a verdict. */
export type Reason =
  | ({ kind: "level"; name: "security" | "ask" | "askFallback" } & Sourced<string>)
  | { kind: "rule" | "rule-answered"; hit: RuleHit }
  | { kind: "cover"; cover: Cover }
  /** `listed`: an entry names the program, but not with these arguments. */
  | { kind: "uncovered"; step: Step; found: boolean; listed: boolean }
  | { kind: "hazard"; hazard: Hazard }
  | { kind: "inline-code" | "not-found"; program: string }
  | { kind: "no-sandbox"; why: string }
  | { kind: "approved"; how: string }
  | {
      kind: "denial" | "touch-id" | "escape" | "person-only" | "audit-suppression" | "exact-command" | "pattern-budget";
    };

function describeUncovered({ step, found, listed }: Reason & { kind: "uncovered" }): string {
  const { value } = shellScriptOf(step)[0] ?? step.program;
  if (!found) return `${value} was not found`;
  if (step.shellCall?.text) return `${value} runs text in a mode that we do not read`;
  return `${value} is not listed${listed ? " with these arguments" : ""}`;
}

function describeCover(cover: Cover): string {
  const { value } = cover.step.program;
  if (cover.by === "entry" && isTimed(cover.entry))
    return `${value} matches the timed grant ${idWithoutName(cover.entry.id ?? "")}`;
  if (cover.by === "entry") return `${value} matches the entry ${cover.entry.pattern}`;
  return `${value} is ${cover.by === "skill" ? "a skill's program" : `a ${cover.by.replace("-", " ")}`}`;
}

function describeReason(reason: Reason): string {
  switch (reason.kind) {
    case "level":
      return `${reason.name} is ${reason.value}, from ${reason.source}`;
    case "rule":
      return describeHit(reason.hit);
    case "rule-answered":
      return `answered on this machine, since ${describeHit(reason.hit)}`;
    case "cover":
      return describeCover(reason.cover);
    case "uncovered":
      return describeUncovered(reason);
    case "hazard":
      return describeHazard(reason.hazard);
    case "inline-code":
      return `${reason.program} may run inline code, and strictInlineEval is on`;
    case "not-found":
      return `${reason.program} was not found`;
    case "approved":
      return `approved: ${reason.how}`;
    case "person-only":
      return "only a person can approve a chain, a script or inline code, or what is known only at run time";
    case "escape":
      return "the agent asks to run it outside the sandbox";
    case "no-sandbox":
      return `it cannot be confined here (${reason.why}); "openclaw-mac settings set sandbox.mode off" runs such commands unconfined`;
    case "touch-id":
      return "it was approved elsewhere, and approvals.touchId takes only an answer on this Mac";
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

/** Each once, and no more than a person would read. */
export function describeEach(reasons: readonly Reason[]): string[] {
  const texts = [...new Set(reasons.map(describeReason))];
  return texts.length > MAX_SHOWN
    ? [...texts.slice(0, MAX_SHOWN - 1), `and ${texts.length - MAX_SHOWN + 1} more`]
    : texts;
}

export function describeReasons(reasons: readonly Reason[]): string {
  return describeEach(reasons).join("; ");
}
