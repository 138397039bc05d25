import { closeSync, openSync, readSync } from "node:fs";
import { coverOf } from "../policy/allowlist/coverage.ts";
import { decide } from "../policy/decide.ts";
import type { AllowlistEntry } from "../policy/document.ts";
import { entryOf } from "../policy/grants/grants.ts";
import { grantId, idWithoutName, isGrant } from "../policy/grants/identity.ts";
import { describeEntry, SCOPES, type Width, widthsOf } from "../policy/grants/widths.ts";
import type { Judgement } from "./judge.ts";
import type { Offer } from "./prompt.ts";

/** More would not fit a prompt. */
const MAX_PROGRAMS = 8;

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

/** The entries that would let a command run, with these added. None can against a rule, `ask: always` or `security: deny`. */
function entriesThatAllow({ command, policy, verdict }: Judgement, added: readonly AllowlistEntry[]): AllowlistEntry[] {
  if (verdict.hit || policy.security.value === "deny") return [];
  const security = { ...policy.security, value: "allowlist" as const };
  const result = decide({ skillBins: [] }, command, {
    ...policy,
    allowlist: [...added, ...policy.allowlist],
    security,
  });
  return result.kind === "allow" ? result.covers.flatMap((cover) => (cover.by === "entry" ? cover.entry : [])) : [];
}

/**
 * The grants that would spare the owner this question next time, for just the programs that are not listed.
 * Within an offer each program gets the offer's scope, or the widest below it that suits the program.
 */
export function offersFor(judgement: Judgement, agentId: string | undefined): Offer[] {
  const { command, policy } = judgement;
  const programs = command.steps.filter(({ kind }) => kind === "program");
  const unlisted = programs.filter((step) => coverOf(command, step, policy, []).by === "nothing");
  // With nothing unlisted it is the Gateway that asks, and a grant lets the app answer it.
  const steps = unlisted.length > 0 || programs.length > 1 ? unlisted : programs;
  if (agentId === undefined || steps.length > MAX_PROGRAMS) return [];
  const choices = steps.map((step) => widthsOf(command, step, isScript));
  return SCOPES.flatMap((scope, rank): Offer[] => {
    const chosen = choices.flatMap((widths) => widths.findLast((width) => SCOPES.indexOf(width.scope) <= rank) ?? []);
    const widths = [...new Map<string, Width>(chosen.map((width) => [grantId(agentId, width), width])).values()];
    const main = widths.find((width) => width.scope === scope);
    if (
      !main ||
      entriesThatAllow(
        judgement,
        widths.map((width) => entryOf(agentId, width)),
      ).length === 0
    )
      return [];
    const allows = [...new Set(widths.map((width) => describeEntry(width).allows))].join("; and ");
    return [{ scope, pattern: main.pattern, argPattern: main.argPattern, allows, widths }];
  });
}

/**
 * The grant that answers a Gateway's approval for the owner. The Gateway cannot see a timed one, and cannot match a
 * lasting one whose files it does not have. An entry written by hand is left to the Gateway.
 */
export function grantThatAnswers(judgement: Judgement, timed: readonly AllowlistEntry[]): AllowlistEntry | undefined {
  const grant = entriesThatAllow(judgement, [...timed, ...judgement.policy.allowlist.filter(isGrant)]).find(isGrant);
  return grant && { ...grant, id: idWithoutName(grant.id ?? "") };
}
