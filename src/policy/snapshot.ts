import * as z from "zod/mini";
import { type ApprovalsDocument, askSchema, securitySchema } from "./document.ts";
import { documentPolicy } from "./effective.ts";

const ruleSchema = z.object({
  pattern: z.string(),
  argPattern: z.optional(z.string()),
  source: z.optional(z.string()),
});
type Rule = z.infer<typeof ruleSchema>;

/** The policy that a person saw when they were asked. An approval holds only while it does. */
export const snapshotSchema = z.object({
  security: securitySchema,
  ask: askSchema,
  askFallback: securitySchema,
  autoAllowSkills: z.boolean(),
  allowlistRules: z.array(ruleSchema),
});
export type PolicySnapshot = z.infer<typeof snapshotSchema>;

function keyOf({ pattern, argPattern, source }: Rule): string {
  return JSON.stringify([pattern, argPattern, source]);
}

/** UTF-8 byte order with absent first, which is what the Gateway stores. */
function compareText(left: string | undefined, right: string | undefined): number {
  if (left === undefined || right === undefined) return Number(left !== undefined) - Number(right !== undefined);
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}

export function takeSnapshot(document: ApprovalsDocument, agentId: string | undefined): PolicySnapshot {
  const policy = documentPolicy(document, agentId);
  const rules = new Map(
    policy.allowlist.map(({ pattern, argPattern, source }) => [
      keyOf({ pattern, argPattern, source }),
      { pattern, argPattern, source },
    ]),
  );
  return {
    security: policy.security.value,
    ask: policy.ask.value,
    askFallback: policy.askFallback.value,
    autoAllowSkills: policy.autoAllowSkills.value,
    allowlistRules: [...rules.values()].sort(
      (a, b) =>
        compareText(a.pattern, b.pattern) || compareText(a.argPattern, b.argPattern) || compareText(a.source, b.source),
    ),
  };
}

/** Entries may have been added since, or have become grants. Nothing else may differ. */
export function snapshotHolds(
  snapshot: PolicySnapshot,
  document: ApprovalsDocument,
  agentId: string | undefined,
): boolean {
  const policy = documentPolicy(document, agentId);
  const present = new Set(policy.allowlist.map(keyOf));
  return (
    (["security", "ask", "askFallback", "autoAllowSkills"] as const).every(
      (field) => snapshot[field] === policy[field].value,
    ) &&
    snapshot.allowlistRules.every(
      (rule) => present.has(keyOf(rule)) || present.has(keyOf({ ...rule, source: "allow-always" })),
    )
  );
}
