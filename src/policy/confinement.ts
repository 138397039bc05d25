import type { ParsedCommand } from "../shell/command.ts";
import type { Verdict } from "./decide.ts";
import type { Reason } from "./reasons.ts";
import type { RunRequest } from "./request.ts";

export interface SandboxFacts {
  mode: "auto" | "always" | "off";
  /** Why this system cannot confine a command. */
  unavailable?: string;
}

export interface Confined {
  verdict: Verdict;
  /** Whether it runs in the sandbox as things stand, and whether it would once a person had allowed it. */
  confined: boolean;
  confinedIfApproved: boolean;
  /** False where even a listed command would have to ask to leave the sandbox. */
  grantsHelp: boolean;
}

const MAX_REASON = 500;

/** The agent's own words in a first line `# unconfined: REASON`. */
export function escapeReasonOf({ payload = "" }: ParsedCommand): string | undefined {
  return /^#[ \t]*unconfined[ \t]*:(.*)/i.exec(payload)?.[1]?.trim().slice(0, MAX_REASON).toWellFormed();
}

/** A command that nobody vouched for is confined. One that would be, but asks not to or cannot be, needs a person. */
export function underSandbox(verdict: Verdict, request: RunRequest, { mode, unavailable }: SandboxFacts): Confined {
  const { runAs, approval, answeredHere, command } = request;
  const isExempt = runAs !== "confined" && (runAs === "owner" || mode === "off");
  const evenIfVouched = !isExempt && (mode === "always" || runAs === "confined");
  const escapes = escapeReasonOf(command) !== undefined;
  const noSandbox: Reason | undefined = unavailable ? { kind: "no-sandbox", why: unavailable } : undefined;
  const exception: Reason | undefined = escapes ? { kind: "escape" } : noSandbox;
  const result = (final: Verdict, confined = false): Confined => ({
    verdict: final,
    confined,
    confinedIfApproved: evenIfVouched && !exception,
    grantsHelp: !(evenIfVouched && exception),
  });
  if (isExempt || verdict.kind === "deny") return result(verdict);
  if (runAs === "confined" && noSandbox) return result({ kind: "deny", refusal: "no-sandbox", reasons: [noSandbox] });

  const byPerson = approval?.kind === "allow-once" || approval?.kind === "allow-always";
  const wouldBeConfined = evenIfVouched || !(verdict.kind === "ask" || byPerson || verdict.listed);
  if (!exception || !wouldBeConfined) return result(verdict, wouldBeConfined);
  if (verdict.kind === "ask") return result({ ...verdict, reasons: [exception, ...verdict.reasons] });
  // An approver elsewhere reads the agent's line, but is not told that this machine has no sandbox.
  if (byPerson && (escapes || answeredHere)) return result(verdict);
  const reasons = [exception];
  return result(
    approval?.kind === "ask-fallback"
      ? { kind: "deny", refusal: "approval-required", reasons }
      : { kind: "ask", reasons },
  );
}

/** Whether a verdict asks only because the command would run outside the sandbox. */
export function asksToLeaveSandbox({ reasons }: Pick<Verdict, "reasons">): boolean {
  return reasons.every(({ kind }) => kind === "escape" || kind === "no-sandbox");
}
