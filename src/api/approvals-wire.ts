import * as z from "zod/mini";
import { SCOPES } from "../policy/grants/widths.ts";

const optionalText = z.optional(z.string());
const decisionSchema = z.enum(["allow-once", "allow-always", "deny"]);

export const pendingSchema = z.array(
  z.object({
    id: z.string(),
    command: z.string(),
    cwd: optionalText,
    programs: z.array(z.string()),
    agentId: optionalText,
    sessionKey: optionalText,
    variables: z.array(z.string()),
    choices: z.array(decisionSchema),
    offers: z._default(z.array(z.object({ scope: z.enum(SCOPES), pattern: z.string(), allows: z.string() })), []),
    expiresAtMs: z.number(),
  }),
);
export type Pending = z.infer<typeof pendingSchema>[number];

export const answerSchema = z.object({
  id: z.string(),
  decision: decisionSchema,
  grant: z.optional(z.object({ scope: z.enum(SCOPES), durationMs: z.optional(z.int().check(z.positive())) })),
});

export const answeredSchema = z.object({
  id: z.string(),
  decision: decisionSchema,
  grant: z.optional(
    z.object({ id: z.string(), scope: z.string(), allows: z.string(), expiresAtMs: z.nullable(z.number()) }),
  ),
});
