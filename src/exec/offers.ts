import { closeSync, openSync, readSync } from "node:fs";
import { decide } from "../policy/decide.ts";
import { type AllowlistEntry, isGrant } from "../policy/document.ts";
import { describeEntry, widthsOf } from "../policy/grants/widths.ts";
import type { Judgement } from "./judge.ts";
import type { Offer } from "./prompt.ts";

function isScript(path: string): boolean {
  const start = Buffer.alloc(2);
  try {
    const fd = openSync(path, "r");
    using _closing = { [Symbol.dispose]: () => closeSync(fd) };
    readSync(fd, start);
  } catch {
    return false;
  }
  return start.toString() === "#!";
}

/** Those of these entries that would let a command run. None can against a rule, `ask: always` or `security: deny`. */
function entriesThatAllow(
  { command, policy, verdict }: Judgement,
  allowlist: readonly AllowlistEntry[],
): AllowlistEntry[] {
  if (verdict.hit || policy.security.value === "deny") return [];
  const listedOnly = { ...policy, allowlist, security: { ...policy.security, value: "allowlist" as const } };
  const result = decide({ skillBins: [] }, command, listedOnly);
  return result.kind === "allow" ? result.covers.flatMap((cover) => (cover.by === "entry" ? cover.entry : [])) : [];
}

/** The grants that would spare the owner this question next time. */
export function offersFor(judgement: Judgement, agentId: string | undefined): Offer[] {
  if (agentId === undefined) return [];
  return widthsOf(judgement.command, judgement.policy.strictInlineEval, isScript)
    .filter((width) => entriesThatAllow(judgement, [{ ...width }]).length > 0)
    .map((width) => ({ ...width, allows: describeEntry(width).allows }));
}

/**
 * The grant that answers a Gateway's approval for the owner. The Gateway cannot see a timed one, and cannot match a
 * lasting one whose files it does not have. An entry written by hand is left to the Gateway.
 */
export function grantThatAnswers(judgement: Judgement, timed: readonly AllowlistEntry[]): AllowlistEntry | undefined {
  const { command, policy } = judgement;
  // An approved command keeps its wrappers, which outside a shell's text nobody has checked.
  if (command.payload === undefined && command.wrappers.length > 0) return undefined;
  const grants = [...timed, ...policy.allowlist.filter(isGrant)];
  return entriesThatAllow(judgement, [...grants, ...policy.allowlist]).find((entry) => grants.includes(entry));
}
