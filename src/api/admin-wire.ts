// The schemas of the admin socket's operations.
import * as z from "zod/mini";
import { PERMISSIONS } from "../desktop/desktop.ts";
import type { Offer, Prompt } from "../exec/prompt.ts";
import { SCOPES } from "../policy/grants/widths.ts";

export type { NodeStatus } from "./control-wire.ts";

/** A schema for each field of T, the optional ones too. A field that is missing or surplus does not compile. */
type FieldsOf<T> = { [Key in keyof T]-?: z.ZodMiniType<T[Key]> };

const text = z.optional(z.string());
const decision = z.enum(["allow-once", "allow-always", "deny"]);
const scope = z.enum(SCOPES);

const granted = { scope, pattern: z.string(), argPattern: text };
const widths = z.readonly(z.array(z.object({ ...granted, name: text })));
const offer = z.object({ ...granted, allows: z.string(), widths } satisfies FieldsOf<Offer>);
const promptFields = {
  command: z.string(),
  cwd: text,
  programs: z.readonly(z.array(z.string())),
  agentId: text,
  sessionKey: text,
  variables: z.readonly(z.array(z.string())),
  why: z.optional(z.readonly(z.array(z.string()))),
  openEnded: z.optional(z.boolean()),
  confined: z.optional(z.boolean()),
  agentSays: text,
  folder: text,
  rule: text,
  choices: z.readonly(z.array(decision)),
  offers: z._default(z.readonly(z.array(offer)), []),
} satisfies FieldsOf<Prompt>;

export const pending = z.array(
  z.object({ id: z.string(), ...promptFields, expiresAtMs: z.number(), missed: z._default(z.boolean(), false) }),
);
export const answer = z.object({
  id: z.string(),
  decision,
  grant: z.optional(z.object({ scope, durationMs: z.optional(z.int().check(z.positive())) })),
  note: text,
});
export const answered = z.object({
  id: z.string(),
  decision,
  folder: text,
  grant: z.optional(
    z.object({ id: z.string(), scope: z.string(), allows: z.string(), expiresAtMs: z.nullable(z.number()) }),
  ),
});

export const jobId = z.object({ id: z.string().check(z.trim(), z.toLowerCase()) });
export const job = z.object({
  id: z.string(),
  command: z.string(),
  cwd: z.string(),
  agent: text,
  session: text,
  startedAt: z.string(),
  confined: z.boolean(),
  /** The command has returned, and this is what it left running. */
  background: z.boolean(),
});
export const jobEnd = z.object({
  id: z.string(),
  /** "interrupted": its caller left, or the app was paused or stopped. */
  state: z.enum(["exited", "timed-out", "cancelled", "interrupted"]),
  exitCode: z.nullish(z.int()),
  signal: z.nullish(z.string()),
});
/** `skipped` counts the bytes before these that the follower does not get. */
export const jobOutput = z.object({ stream: z.enum(["stdout", "stderr"]), base64: z.string(), skipped: z.int() });

export const permissionName = z.object({ name: z.enum(PERMISSIONS) });
export const permissionMap = z.record(z.string(), z.boolean());
export const appDescription = z.object({
  pid: z.int(),
  executable: z.string(),
  /** The PATH that it was started with, and the one that commands get. */
  ownPath: z.string(),
  searchPath: z.string(),
  /** Absent without a desktop. */
  permissions: z.optional(permissionMap),
});

export const forwardedCall = z.object({
  command: z.string(),
  params: z.optional(z.unknown()),
  /** The address of the Gateway that asks. */
  gateway: z.string(),
  idempotencyKey: z.nullish(z.string()),
  sessionKey: z.nullish(z.string()),
});
/** What a forwarded command does with its Gateway's stream. The node host answers those with an id by "node.feed". */
export const streamStep = z.union([
  z.object({ step: z.enum(["open", "receive"]), id: z.string() }),
  z.object({ step: z.literal("send"), base64: z.string() }),
]);
/** Without bytes, there is no stream. */
export const streamInput = z.object({ id: z.string(), base64: text });
export const performed = z.discriminatedUnion("ok", [
  z.object({ ok: z.literal(true), payload: z.optional(z.unknown()) }),
  z.object({
    ok: z.literal(false),
    kind: z.optional(z.enum(["INVALID_REQUEST", "UNAVAILABLE"])),
    code: z.string(),
    message: z.string(),
  }),
]);

/** An MCP tool, as a node publishes it to its Gateway. */
export const toolDescriptor = z.looseObject({ mcp: z.object({ server: z.string(), tool: z.string() }) });
export type ToolDescriptor = z.infer<typeof toolDescriptor>;

/** Of one check of selftest. */
export const outcome = z.object({ status: z.enum(["passed", "failed", "skipped"]), detail: z.string() });

export type Pending = z.infer<typeof pending>[number];
export type JobSummary = z.infer<typeof job>;
export type JobEnd = z.infer<typeof jobEnd>;
export type AppDescription = z.infer<typeof appDescription>;
export type Outcome = z.infer<typeof outcome>;
