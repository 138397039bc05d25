import { isOpenEnded, type Step } from "../shell/command.ts";
import { mayRunInlineCode, takesUnseenCode } from "../shell/inline-code.ts";
import { isInterpreter } from "../shell/programs.ts";
import { valuesOf } from "../shell/word.ts";
import { Budget } from "./allowlist/arg-pattern.ts";
import { type Cover, candidateOf, coverOf, hazardsOf, subjectOf } from "./allowlist/coverage.ts";
import { commandMarker, findEntry } from "./allowlist/entries.ts";
import { type Policy, stricterSecurity } from "./effective.ts";
import { isGrant } from "./grants/identity.ts";
import type { Reason } from "./reasons.ts";
import type { RefusalName } from "./refusal.ts";
import type { RunRequest } from "./request.ts";
import type { ResolvedCommand } from "./resolved.ts";
import type { RuleHit } from "./rules/rule-set.ts";

export type Verdict = { reasons: Reason[] /** The owner's rule that had a say. */; hit?: RuleHit } & (
  | {
      kind: "allow";
      basis: "full" | "exact-command" | "approval" | "allowlist";
      covers: Cover[] /** The allowlist vouches for it. */;
      listed: boolean;
    }
  | { kind: "ask" }
  | { kind: "deny"; refusal: RefusalName }
);

/** Upstream wants a person for any command that may silence its security audit. */
const AUDIT_SUPPRESSION = /security.{0,80}audit.{0,80}suppressions/is;

function inlineCodeReason({ steps, files, feedsInput }: ResolvedCommand): Reason | undefined {
  const step = steps.find((each) =>
    [each.program.value, files.get(each.program)?.realPath].some(
      (path) => path && (mayRunInlineCode(path, valuesOf(each.args)) || takesUnseenCode(path, each, feedsInput)),
    ),
  );
  return step && { kind: "inline-code", program: step.program.value };
}

/** A fallback or an automatic review is trusted with one program whose files the plan names, and no more. */
function needsPersonToApprove(command: ResolvedCommand): boolean {
  const { steps, hazards, payload } = command;
  const runsScript = ({ program, shellCall }: Step): boolean => !!shellCall || isInterpreter(program.value);
  const isChain = steps.length > 1 || (payload !== undefined && (hazards.length > 0 || steps.some(runsScript)));
  return isChain || isOpenEnded(command) || inlineCodeReason(command) !== undefined;
}

function uncovered(command: ResolvedCommand, step: Step, { allowlist }: Policy): Reason {
  const { realPath, bareName, isGrantedName } = candidateOf(command, step, subjectOf(step));
  const programs = allowlist
    .filter((entry) => !isGrant(entry) || isGrantedName?.(entry) !== false)
    .map(({ pattern }) => ({ pattern }));
  const entry = findEntry(
    programs,
    { realPath, bareName, args: [] },
    { home: command.openclawHome ?? command.home, platform: process.platform },
  );
  return { kind: "uncovered", step, found: realPath !== undefined, listed: entry !== undefined };
}

/** What covers each step, and why the allowlist does not cover the command. `gaps` is empty when it does. */
function coverageOf(
  command: ResolvedCommand,
  policy: Policy,
  skillBins: readonly string[],
): { covers: Cover[]; gaps: Reason[] } {
  const budget = new Budget();
  const covers = command.steps.map((step) => coverOf(command, step, policy, skillBins, budget));
  const gaps = [
    ...covers.flatMap(({ by, step }) => (by === "nothing" ? uncovered(command, step, policy) : [])),
    ...hazardsOf(command, policy).map((hazard): Reason => ({ kind: "hazard", hazard })),
  ];
  if (gaps.length > 0 && budget.exhausted) gaps.push({ kind: "pattern-budget" });
  return { covers, gaps };
}

/** The third stage of a verdict. Running, prompting and explaining all start here. */
export function decide(
  { approval, skillBins }: Pick<RunRequest, "approval" | "skillBins">,
  command: ResolvedCommand,
  policy: Policy,
): Verdict {
  const unanswered = approval?.kind === "ask-fallback";
  const security = unanswered ? stricterSecurity(policy.security, policy.askFallback) : policy.security;
  const ask = unanswered ? "off" : policy.ask.value;
  const securityReason: Reason = {
    kind: "level",
    name: security === policy.security ? "security" : "askFallback",
    ...security,
  };
  const askReason: Reason = { kind: "level", name: "ask", ...policy.ask };

  if (security.value === "deny") return { kind: "deny", refusal: "security-deny", reasons: [securityReason] };
  if (approval?.kind === "deny") return { kind: "deny", refusal: "user-denied", reasons: [{ kind: "denial" }] };
  if (approval?.kind === "auto-review" && ask === "always")
    return { kind: "deny", refusal: "auto-review", reasons: [askReason] };

  const isOpen = security.value === "full";
  // Under "full" an entry still matters, since what it covers is not confined.
  const mayBeListed = !isOpen || policy.allowlist.length > 0;
  const { covers, gaps } = mayBeListed ? coverageOf(command, policy, skillBins) : { covers: [], gaps: [] };
  const marker = mayBeListed && commandMarker("=command", command.text);
  const isMarked = policy.allowlist.some((entry) => entry.pattern === marker && entry.source === "allow-always");
  const isCovered = mayBeListed && gaps.length === 0 && (!isOpen || covers.some(({ by }) => by === "entry"));
  const listed = isCovered || isMarked;
  const unrestricted = isOpen && ask === "off" && !unanswered;
  const silencesAudit = !unrestricted && AUDIT_SUPPRESSION.test(command.text);
  // A fallback of "allowlist" approves nothing: the command is judged as any other.
  const byMachine = approval?.kind === "auto-review" || (unanswered && isOpen);
  if (byMachine && !isMarked && needsPersonToApprove(command) && coverageOf(command, policy, skillBins).gaps.length > 0)
    return { kind: "deny", refusal: "person-only", reasons: [{ kind: "person-only" }] };
  if (approval?.snapshot && !(silencesAudit && approval.kind === "auto-review")) {
    return { kind: "allow", basis: "approval", covers, listed, reasons: [{ kind: "approved", how: approval.kind }] };
  }

  const needsPerson =
    (ask === "always" && askReason) ||
    (silencesAudit && ({ kind: "audit-suppression" } as const)) ||
    (policy.strictInlineEval && inlineCodeReason(command));
  if (needsPerson) {
    return unanswered
      ? { kind: "deny", refusal: "approval-required", reasons: [needsPerson] }
      : { kind: "ask", reasons: [needsPerson] };
  }
  const covered = covers.map((cover): Reason => ({ kind: "cover", cover }));
  if (isOpen && isCovered)
    return { kind: "allow", basis: "allowlist", covers, listed, reasons: [securityReason, ...covered] };
  if (isOpen) return { kind: "allow", basis: "full", covers: [], listed, reasons: [securityReason] };
  if (isCovered) {
    // Only dash needs a program for `time`, and says so itself.
    const absent = command.wrappers.find(
      (wrapper) => !command.files.has(wrapper) && !(command.payload && wrapper.value === "time"),
    );
    if (absent)
      return { kind: "deny", refusal: "wrapper-missing", reasons: [{ kind: "not-found", program: absent.value }] };
    return { kind: "allow", basis: "allowlist", covers, listed, reasons: [securityReason, ...covered] };
  }
  if (isMarked)
    return {
      kind: "allow",
      basis: "exact-command",
      covers: [],
      listed,
      reasons: [securityReason, { kind: "exact-command" }],
    };
  const reasons = [securityReason, ...gaps, askReason];
  return ask === "on-miss" ? { kind: "ask", reasons } : { kind: "deny", refusal: "allowlist-miss", reasons };
}

/** A rule can only tighten a verdict, and nothing but an answer given on this machine satisfies one that asks. */
export function underRule(verdict: Verdict, hit: RuleHit | undefined, answeredHere = false): Verdict {
  if (!hit) return verdict;
  const reason: Reason = { kind: "rule", hit };
  if (hit.decision === "deny") return { kind: "deny", refusal: "rule-deny", reasons: [reason], hit };
  if (verdict.kind === "deny") return verdict;
  if (verdict.kind === "ask") return { kind: "ask", reasons: [reason, ...verdict.reasons], hit };
  if (!answeredHere) return { kind: "ask", reasons: [reason], hit };
  return { ...verdict, reasons: [...verdict.reasons, { kind: "rule-answered", hit }], hit };
}
