import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { check } from "../base/schema.ts";
import { type ParsedCommand, parseCommand } from "../shell/command.ts";
import { isBlockedOverride, type Variables } from "./environment.ts";
import { type PolicySnapshot, snapshotSchema } from "./snapshot.ts";

/** About as many as macOS passes to a program. */
const MAX_ARGUMENTS = 100_000;

const optionalText = z.nullish(z.string());

const operandSchema = z.object({ argvIndex: z.int().check(z.nonnegative()), path: z.string(), sha256: z.string() });

/** What `system.run.prepare` answers and the Gateway sends back with an approval. */
const planSchema = z.object({
  argv: z.array(z.string()).check(z.minLength(1)),
  cwd: optionalText,
  commandText: z.string(),
  commandPreview: optionalText,
  agentId: optionalText,
  sessionKey: optionalText,
  mutableFileOperand: z.nullish(operandSchema),
  policySnapshot: z.optional(snapshotSchema),
});

const optionalPlanSchema = z.optional(planSchema);

/** A request to run a command, as it crosses the exec socket. The last four keys are ours. */
export const runFieldsSchema = z.object({
  command: z.array(z.string()),
  rawCommand: optionalText,
  cwd: optionalText,
  env: z.nullish(z.record(z.string(), z.string())),
  timeoutMs: z.nullish(z.number()),
  needsScreenRecording: z.nullish(z.boolean()),
  agentId: optionalText,
  sessionKey: optionalText,
  approvalDecision: optionalText,
  approvalSource: optionalText,
  policySnapshot: z.nullish(snapshotSchema),
  systemRunPlan: z.optional(z.unknown()),
  runId: optionalText,
  skillBins: z.optional(z.array(z.string())),
  /** Only `openclaw-mac exec` sets it. A node never passes it on from a Gateway. */
  runAs: z.optional(z.enum(["owner", "confined"])),
});

export type RunFields = z.infer<typeof runFieldsSchema>;
export type Plan = z.infer<typeof planSchema>;
export type ScriptOperand = z.infer<typeof operandSchema>;
export type Decision = "allow-once" | "allow-always" | "deny";

/** What was decided before the request reached us. "ask-fallback" means that nobody answered the Gateway. */
export type Approval =
  | { kind: "allow-once" | "allow-always" | "auto-review"; snapshot: PolicySnapshot }
  | { kind: "ask-fallback" | "deny"; snapshot?: undefined };

export interface RunRequest {
  readonly command: ParsedCommand;
  readonly cwd?: string;
  readonly env: Readonly<Variables>;
  readonly timeoutMs?: number;
  readonly needsScreenRecording: boolean;
  /** Whose policy applies. Absent when the request names no agent, or none that can have a policy. */
  readonly agentId?: string;
  /** The agent as the request named it. */
  readonly agentName?: string;
  readonly sessionKey?: string;
  readonly runId?: string;
  readonly approval?: Approval;
  /** The owner allowed this very run on this machine. Never read from the wire. */
  readonly answeredHere?: boolean;
  readonly plan?: Plan;
  readonly skillBins: readonly string[];
  /** The owner typed it, and it runs as they would, or confined as an agent's would. */
  readonly runAs?: RunFields["runAs"];
  /** It has the shape that upstream's node forwards, which has put a real path in the place of a bare name. */
  readonly fromUpstreamNode?: boolean;
}

/** These would name another agent's section of the approvals document, or none at all. */
export const NOT_AGENTS = ["*", "default", "__proto__"];

export function invalidRequest(message: string): Failure {
  return new Failure("INVALID_REQUEST", message);
}

/** Upstream calls this denial an invalid request. */
export class BlockedVariables extends Failure {
  constructor(readonly names: readonly string[]) {
    super(
      "INVALID_REQUEST",
      `SYSTEM_RUN_DENIED: command env assignment rejected (blocked env assignment keys: ${names.join(", ")})`,
    );
  }
}

function trimmed(text: string | null | undefined): string | undefined {
  return text?.trim() || undefined;
}

function readCommand(fields: RunFields, platform: NodeJS.Platform): ParsedCommand {
  const raw = trimmed(fields.rawCommand);
  const [program] = fields.command;
  if (program === undefined && raw) throw invalidRequest("rawCommand requires params.command");
  if (!program?.trim()) throw invalidRequest("command required");
  if (program !== program.trim()) throw invalidRequest("executable has surrounding whitespace");
  if (fields.command.length > MAX_ARGUMENTS) throw invalidRequest(`command has more than ${MAX_ARGUMENTS} words`);
  const texts = [...fields.command, fields.cwd ?? "", ...Object.entries(fields.env ?? {}).flat()];
  if (texts.some((text) => text.includes("\0")))
    throw invalidRequest("command, cwd and env cannot hold a NUL character");
  if (!texts.every((text) => text.isWellFormed())) throw invalidRequest("command, cwd and env must be valid Unicode");
  const command = parseCommand(fields.command, platform);
  if (raw && raw !== command.text && raw !== command.preview) {
    throw invalidRequest("INVALID_REQUEST: rawCommand does not match command");
  }
  const blocked = [...new Set(command.assigned.filter(isBlockedOverride).map((key) => key.toUpperCase()))].sort();
  if (blocked.length > 0) throw new BlockedVariables(blocked);
  // Upstream previews the text of a login shell only where the request has spelled it out.
  return command.login && !raw ? { ...command, preview: undefined } : command;
}

function readApproval(
  { approvalSource, approvalDecision }: RunFields,
  snapshot: PolicySnapshot | undefined,
): Approval | undefined {
  if (approvalSource != null && approvalSource !== "ask-fallback" && approvalSource !== "auto-review") {
    throw invalidRequest("approvalSource invalid");
  }
  if (approvalSource != null && approvalDecision != null) {
    throw invalidRequest("approvalSource cannot be combined with explicit approval");
  }
  const kind = approvalSource ?? approvalDecision;
  if (kind == null) return undefined;
  if (kind === "ask-fallback" || kind === "deny") return { kind };
  if (kind !== "allow-once" && kind !== "allow-always" && kind !== "auto-review")
    throw invalidRequest("approvalDecision invalid");
  if (!snapshot) throw invalidRequest("delayed approval requires a prepared policy snapshot");
  return { kind, snapshot };
}

function planDescribes(plan: Plan, fields: RunFields, command: ParsedCommand): boolean {
  return (
    Bun.deepEquals(plan.argv, fields.command) &&
    plan.commandText === command.text &&
    (plan.cwd || undefined) === (fields.cwd || undefined) &&
    (["agentId", "sessionKey"] as const).every((key) => trimmed(plan[key]) === trimmed(fields[key]))
  );
}

/** Checks that a request agrees with itself. A node sets `approvalNeedsPlan`; upstream's forwards no plan to the app. */
export function readRunRequest(
  fields: RunFields,
  { approvalNeedsPlan = false, platform = process.platform } = {},
): RunRequest {
  const command = readCommand(fields, platform);
  const checked = check(optionalPlanSchema, fields.systemRunPlan);
  if (!checked.ok) throw invalidRequest("systemRunPlan invalid");
  const plan = checked.value;

  const { approvalSource, approvalDecision } = fields;
  const claimsApproval = approvalSource
    ? !approvalDecision && /^(ask-fallback|auto-review)$/.test(approvalSource)
    : !!approvalDecision;
  if (claimsApproval && (plan ? !planDescribes(plan, fields, command) : approvalNeedsPlan)) {
    throw invalidRequest(`${approvalSource ? "approvalSource" : "explicit approval"} requires matching systemRunPlan`);
  }
  const agentId = trimmed(fields.agentId);
  return {
    command,
    cwd: fields.cwd || undefined,
    env: fields.env ?? {},
    timeoutMs: fields.timeoutMs && fields.timeoutMs > 0 ? fields.timeoutMs : undefined,
    needsScreenRecording: fields.needsScreenRecording === true,
    agentId: agentId && !NOT_AGENTS.includes(agentId) ? agentId : undefined,
    agentName: agentId,
    sessionKey: trimmed(fields.sessionKey),
    runId: trimmed(fields.runId),
    approval: readApproval(fields, plan?.policySnapshot ?? fields.policySnapshot ?? undefined),
    plan,
    skillBins: fields.skillBins ?? [],
    runAs: fields.runAs,
    fromUpstreamNode: fields.rawCommand === command.text && !!fields.sessionKey && fields.runId === undefined,
  };
}
