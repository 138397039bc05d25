import { isInterpreter, mayRunInlineCode } from "../shell/interpreters.ts";
import { valuesOf } from "../shell/word.ts";
import { isWrapper } from "../shell/wrappers.ts";
import { type Cover, coverageOf } from "./allowlist/coverage.ts";
import { commandMarker, type Machine } from "./allowlist/entries.ts";
import { isTimed } from "./document.ts";
import { type Policy, type Sourced, stricterSecurity } from "./effective.ts";
import type { RefusalName } from "./refusal.ts";
import type { RunRequest } from "./request.ts";
import type { ResolvedCommand } from "./resolved.ts";
import { describeHit, type RuleHit } from "./rules/rule-set.ts";

export type Verdict = { reasons: string[] /** The owner's rule that had a say. */; hit?: RuleHit } & (
  | { kind: "allow"; basis: "full" | "exact-command" | "approval" | "allowlist"; covers: Cover[] }
  | { kind: "ask" }
  | { kind: "deny"; refusal: RefusalName }
);

/** Upstream wants a person for any command that may silence its security audit. */
const AUDIT_SUPPRESSION = /security.{0,80}audit.{0,80}suppressions/is;

function stated(name: string, { value, source }: Sourced<string>): string {
  return `${name} is ${value}, from ${source}`;
}

function describeCover(cover: Cover): string {
  const { value } = cover.step.program;
  if (cover.by === "entry" && isTimed(cover.entry)) return `${value} matches the timed grant ${cover.entry.id}`;
  if (cover.by === "entry") return `${value} matches the entry ${cover.entry.pattern}`;
  return `${value} is ${cover.by === "skill" ? "a skill's program" : `a ${cover.by.replace("-", " ")}`}`;
}

/** Behind a wrapper that we cannot read, such as `sudo` or `env -S`, any word may be the program. */
function hidesInlineCode(args: readonly string[]): boolean {
  const words = args.flatMap((arg) => arg.replace(/^(-\w*?S|--s[\w-]*=)/, "").split(/[\s"']+|\\_/));
  return [...new Set(words.filter(isInterpreter))].some((name) =>
    mayRunInlineCode(name, words.slice(words.indexOf(name) + 1)),
  );
}

function inlineCodeReason(command: ResolvedCommand): string | undefined {
  const step = command.steps.find(
    ({ program, args }) =>
      [program.value, command.files.get(program)?.realPath].some(
        (path) => path && mayRunInlineCode(path, valuesOf(args)),
      ) ||
      (isWrapper(program.value) && hidesInlineCode(valuesOf(args))),
  );
  return step && `${step.program.value} may run inline code, and strictInlineEval is on`;
}

/** The third stage of a verdict. Running, prompting and explaining all start here. */
export function decide(
  { approval, skillBins }: Pick<RunRequest, "approval" | "skillBins">,
  command: ResolvedCommand,
  policy: Policy,
  machine: Machine,
): Verdict {
  const unanswered = approval?.kind === "ask-fallback";
  const security = unanswered ? stricterSecurity(policy.security, policy.askFallback) : policy.security;
  const ask = unanswered ? "off" : policy.ask.value;
  const securityReason = stated(security === policy.security ? "security" : "askFallback", security);
  const askReason = stated("ask", policy.ask);

  if (security.value === "deny") return { kind: "deny", refusal: "security-deny", reasons: [securityReason] };
  if (approval?.kind === "deny")
    return { kind: "deny", refusal: "user-denied", reasons: ["the request carries a denial"] };
  if (approval?.kind === "auto-review" && ask === "always")
    return { kind: "deny", refusal: "auto-review", reasons: [askReason] };

  const { covers, gaps } =
    security.value === "allowlist" ? coverageOf(command, policy, skillBins, machine) : { covers: [], gaps: [] };
  const unrestricted = security.value === "full" && ask === "off" && !unanswered;
  const silencesAudit = !unrestricted && AUDIT_SUPPRESSION.test(command.text);
  if (approval?.snapshot && !(silencesAudit && approval.kind === "auto-review")) {
    return { kind: "allow", basis: "approval", covers, reasons: [`approved: ${approval.kind}`] };
  }

  const needsPerson =
    (ask === "always" && askReason) ||
    (silencesAudit && "the command mentions security.audit.suppressions") ||
    (policy.strictInlineEval && inlineCodeReason(command));
  if (needsPerson) {
    return unanswered
      ? { kind: "deny", refusal: "approval-required", reasons: [needsPerson] }
      : { kind: "ask", reasons: [needsPerson] };
  }
  if (security.value === "full") return { kind: "allow", basis: "full", covers, reasons: [securityReason] };
  if (gaps.length === 0) {
    const absent = command.carriers.find((carrier) => !command.files.has(carrier));
    if (absent) return { kind: "deny", refusal: "wrapper-missing", reasons: [`${absent.value} was not found`] };
    return { kind: "allow", basis: "allowlist", covers, reasons: [securityReason, ...covers.map(describeCover)] };
  }

  const marker = commandMarker("=command", command.text);
  if (policy.allowlist.some((entry) => entry.pattern === marker && entry.source === "allow-always")) {
    return {
      kind: "allow",
      basis: "exact-command",
      covers: [],
      reasons: [securityReason, "this exact command was granted"],
    };
  }
  const reasons = [securityReason, ...gaps, askReason];
  return ask === "on-miss" ? { kind: "ask", reasons } : { kind: "deny", refusal: "allowlist-miss", reasons };
}

/** A rule can only tighten a verdict, and nothing but an answer given on this machine satisfies one that asks. */
export function underRule(verdict: Verdict, hit: RuleHit | undefined, answeredHere = false): Verdict {
  if (!hit) return verdict;
  const reason = describeHit(hit);
  if (hit.decision === "deny") return { kind: "deny", refusal: "rule-deny", reasons: [reason], hit };
  if (verdict.kind === "deny") return verdict;
  if (verdict.kind === "ask") return { kind: "ask", reasons: [reason, ...verdict.reasons], hit };
  if (!answeredHere) return { kind: "ask", reasons: [reason], hit };
  return { ...verdict, reasons: [...verdict.reasons, `answered on this machine, since ${reason}`], hit };
}
