import * as z from "zod/mini";
import type { Judge } from "../../exec/judge.ts";
import { grantThatAnswers } from "../../exec/offers.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { promptFor } from "../../exec/prompt-for.ts";
import type { AllowlistEntry } from "../../policy/document.ts";
import { invalidRequest, type Plan, readRunRequest } from "../../policy/request.ts";
import { commandText } from "../../shell/command.ts";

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
  /** The owner's grant that covers it. */
  grant?: AllowlistEntry;
}

/** The Gateway will run the stored plan whatever the requester's text says, so only the plan is shown. */
export async function readApproval({ request }: NodeApproval, judge: Judge): Promise<ReadApproval> {
  const { systemRunPlan, envKeys, allowedDecisions } = request;
  const { argv, agentId: named } = systemRunPlan;
  // With a rawCommand, as the run will have, the text of the Gateway's login shell is read.
  const run = readRunRequest({ command: argv, rawCommand: commandText(argv), agentId: named, systemRunPlan });
  const { plan } = run;
  if (!plan) throw invalidRequest("systemRunPlan required");
  const cwd = plan.cwd?.trim() || undefined;
  const { approvals, timedGrants } = judge.state;
  const judgement = judge.judge({ ...run, cwd }, (await approvals.read()).document);
  const allowed = allowedDecisions ?? ["allow-once"];
  const grantsApply = cwd !== undefined && request.ask !== "always" && allowed.includes("allow-once");
  const agentId = grantsApply ? run.agentId : undefined;
  const prompt: Prompt = {
    ...promptFor(run, judgement, envKeys ?? [], agentId),
    cwd: cwd && judgement.command.cwd,
    sessionKey: plan.sessionKey ?? undefined,
    choices: [...(["allow-once", "allow-always"] as const).filter((choice) => allowed.includes(choice)), "deny"],
  };
  const grant = agentId ? grantThatAnswers(judgement, timedGrants.entriesOf(agentId)) : undefined;
  return { plan, prompt, grant };
}
