import { basename } from "node:path";
import { Failure } from "../base/failure.ts";
import { decide } from "../policy/decide.ts";
import type { Scope } from "../policy/grants/widths.ts";
import { describeReasons } from "../policy/reasons.ts";
import { type RunFields, readRunRequest } from "../policy/request.ts";
import { describeHit } from "../policy/rules/rule-set.ts";
import { runsItsArguments } from "../shell/programs.ts";
import type { Judge, Judgement } from "./judge.ts";
import { offersFor } from "./offers.ts";
import type { Offer } from "./prompt.ts";

/** The grant of this scope that a prompt for the command would offer. Throws with the reason if there is none. */
export async function offerFor(judge: Judge, fields: RunFields, agentId: string, scope: Scope): Promise<Offer> {
  const request = readRunRequest({ ...fields, agentId });
  await judge.confinement.probe(request);
  const judgement = judge.judge(request, (await judge.state.approvals.peek()).document);
  // A verdict that denies already does not name the rule that would ask.
  const hit = judge.ruleFor(judgement.command, agentId);
  if (hit) throw new Failure("refused", `Nothing was granted: no grant beats a rule, and ${describeHit(hit)}`);
  const offers = judgement.grantsHelp ? offersFor(judgement, agentId) : [];
  const offer = offers.find((each) => each.scope === scope);
  if (offer) return offer;
  const others = offers.length > 0 ? ` Use --scope ${offers.map((each) => each.scope).join(" or ")}.` : "";
  const why = whyNot(judgement, scope, offers.length > 0).replace(/\.$/, "");
  throw new Failure("refused", `Nothing was granted: ${why}.${others}`);
}

function whyNot({ command, policy, grantsHelp }: Judgement, scope: Scope, othersFit: boolean): string {
  if (policy.security.value === "deny") return `no grant beats security: deny, from ${policy.security.source}`;
  if (policy.ask.value === "always") return `no grant beats ask: always, from ${policy.ask.source}`;
  if (!grantsHelp) return "with sandbox.mode always, only an answer lets it run outside the sandbox";

  const programs = command.steps.filter(({ kind }) => kind === "program").map(({ program }) => program);
  const names = programs.flatMap((word) => [word.value, command.files.get(word)?.realPath ?? word.value]);
  const launcher = scope !== "exact" && names.find((name) => runsItsArguments(name));
  if (launcher) return `${basename(launcher)} runs whatever it is given, so the scope "${scope}" would allow anything`;
  if (othersFit) return `the scope "${scope}" does not fit this command`;
  const security = { ...policy.security, value: "allowlist" as const };
  const asListed = decide({ skillBins: [] }, command, { ...policy, security });
  if (asListed.kind === "allow") return "it needs no grant to run unasked";
  return `no grant can cover this command: ${describeReasons(asListed.reasons.filter(({ kind }) => kind !== "level"))}`;
}
