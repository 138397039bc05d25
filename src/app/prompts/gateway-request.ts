import * as z from "zod/mini";
import type { Judge, Judgement } from "../../exec/judge.ts";
import { grantThatAnswers } from "../../exec/offers.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { promptFor } from "../../exec/prompt-for.ts";
import { isTimed } from "../../policy/document.ts";
import { invalidRequest, type Plan, readRunRequest } from "../../policy/request.ts";
import { eventually } from "../../state/files/waiting.ts";

/** An approval that waits at the Gateway for a command on some node. */
export const nodeApprovalSchema = z.object({
  id: z.string(),
  createdAtMs: z.number(),
  expiresAtMs: z.number(),
  request: z.object({
    host: z.literal("node"),
    nodeId: z.string(),
    systemRunPlan: z.looseObject({ argv: z.array(z.string()), agentId: z.nullish(z.string()) }),
    ask: z.nullish(z.string()),
    envKeys: z.nullish(z.array(z.string())),
    allowedDecisions: z.nullish(z.array(z.string())),
  }),
});

export type NodeApproval = z.infer<typeof nodeApprovalSchema>;

export interface ReadApproval {
  plan: Plan;
  prompt: Prompt;
  /** What answers it for the owner, as the audit names it. */
  coveredBy?: string;
}

/**
 * The Gateway will run the stored plan whatever the requester's text says, so only the plan is shown.
 * A local Gateway has no policy but ours, and asks about a listed command only because it matches without a PATH.
 */
export async function readApproval({ request }: NodeApproval, judge: Judge, isLocal: boolean): Promise<ReadApproval> {
  const { systemRunPlan, envKeys, allowedDecisions } = request;
  const { argv, agentId: named } = systemRunPlan;
  const run = readRunRequest({ command: argv, agentId: named, systemRunPlan });
  const { plan } = run;
  if (!plan) throw invalidRequest("systemRunPlan required");
  const cwd = plan.cwd || undefined;
  const { approvals, timedGrants } = judge.state;
  await judge.confinement.probe(run);
  const { document } = await approvals.read();
  const judgement = await eventually(() => judge.judge({ ...run, cwd }, document));
  const allowed = allowedDecisions ?? ["allow-once"];
  const grantsApply =
    judgement.grantsHelp && cwd !== undefined && request.ask !== "always" && allowed.includes("allow-once");
  const agentId = grantsApply ? run.agentId : undefined;
  const prompt: Prompt = {
    ...promptFor(run, judgement, envKeys ?? [], agentId),
    cwd: cwd && judgement.command.cwd,
    sessionKey: plan.sessionKey ?? undefined,
    choices: [...(["allow-once", "allow-always"] as const).filter((choice) => allowed.includes(choice)), "deny"],
  };
  const grant = agentId ? grantThatAnswers(judgement, timedGrants.entriesOf(agentId)) : undefined;
  if (grant) return { plan, prompt, coveredBy: `the ${isTimed(grant) ? "timed " : ""}grant ${grant.id}` };
  return { plan, prompt, coveredBy: isLocal && grantsApply && isListed(judgement) ? "the allowlist" : undefined };
}

function isListed({ verdict }: Judgement): boolean {
  return verdict.kind === "allow" && verdict.basis === "allowlist";
}
