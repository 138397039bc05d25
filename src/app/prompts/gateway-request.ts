import * as z from "zod/mini";
import type { Judge } from "../../exec/judge.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { invalidRequest, type Plan, readRunRequest } from "../../policy/request.ts";
import { shellQuote } from "../../policy/word.ts";

/** An approval that waits at the Gateway for a command on some node. */
export const nodeApprovalSchema = z.object({
  id: z.string(),
  createdAtMs: z.number(),
  expiresAtMs: z.number(),
  request: z.object({
    host: z.literal("node"),
    nodeId: z.string(),
    systemRunPlan: z.looseObject({ argv: z.array(z.string()) }),
    envKeys: z.nullish(z.array(z.string())),
    allowedDecisions: z.nullish(z.array(z.string())),
  }),
});

export type NodeApproval = z.infer<typeof nodeApprovalSchema>;

/** The Gateway will run the stored plan whatever the requester's text says, so only the plan is shown. */
export function readApproval({ request }: NodeApproval, judge: Judge): { plan: Plan; prompt: Prompt } {
  const { systemRunPlan, envKeys, allowedDecisions } = request;
  const { command: parsed, plan } = readRunRequest({ command: systemRunPlan.argv, systemRunPlan });
  if (!plan) throw invalidRequest("systemRunPlan required");
  const cwd = plan.cwd?.trim() || undefined;
  const { command, where } = judge.situate(parsed, cwd);
  const allowed = allowedDecisions ?? ["allow-once"];
  const prompt: Prompt = {
    command: plan.argv.map(shellQuote).join(" "),
    cwd: cwd && where.cwd,
    programs: [...new Set(command.steps.flatMap((step) => command.files.get(step.program)?.realPath ?? []))],
    agentId: plan.agentId ?? undefined,
    sessionKey: plan.sessionKey ?? undefined,
    variables: envKeys ?? [],
    choices: [...(["allow-once", "allow-always"] as const).filter((choice) => allowed.includes(choice)), "deny"],
  };
  return { plan, prompt };
}
