import * as z from "zod/mini";
import { codeOf, messageOf } from "../base/failure.ts";
import { Refusal } from "../policy/refusal.ts";
import { type RunRequest, runFieldsSchema } from "../policy/request.ts";
import { valuesOf } from "../shell/word.ts";
import type { AuditEvent, Source } from "../state/audit/record.ts";

/** Holds any argv that macOS can run, twice: once as the command and once in its plan. */
export const MAX_EXEC_REQUEST_BYTES = 4 * 1024 * 1024;
/** What upstream's client accepts. Two full streams fit even when every byte needs an escape. */
export const MAX_EXEC_REPLY_BYTES = 16 * 1024 * 1024;

const payloadSchema = z.object({
  exitCode: z.optional(z.int()),
  timedOut: z.boolean(),
  success: z.boolean(),
  stdout: z.string(),
  stderr: z.string(),
  error: z.nullish(z.string()),
  /** Ours: the signal that ended the command, and the system's code when it did not start. */
  signal: z.optional(z.string()),
  launchError: z.optional(z.string()),
});

const errorSchema = z.object({
  code: z.string(),
  message: z.string(),
  reason: z.optional(z.string()),
  /** Ours: the exact refusal, of which `reason` is the class, and its explanation for the owner. */
  refusal: z.optional(z.string()),
  detail: z.optional(z.string()),
});

const failedSchema = z.object({ ok: z.literal(false), error: errorSchema });
export const outcomeSchema = z.union([z.object({ ok: z.literal(true), payload: payloadSchema }), failedSchema]);
export const answerSchema = z.union([z.object({ ok: z.literal(true), payload: z.looseObject({}) }), failedSchema]);

/** The Gateway's side of the policy. */
export const callerPolicySchema = z.object({
  security: z.nullish(z.string()),
  ask: z.nullish(z.string()),
  strictInlineEval: z.nullish(z.boolean()),
});

/** Ours. No `command` is at its top level, so that a signed query cannot be passed off as a request to run. */
export const querySchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("which"), names: z.array(z.string()) }),
  z.object({ kind: z.literal("prepare"), params: z.extend(runFieldsSchema, callerPolicySchema.shape) }),
]);

/** Ours: sent ahead of the result, each only to a client that asked with `stream`, `stdin` or `tellWait`. */
export const progressSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("exec-out"), stream: z.enum(["stdout", "stderr"]), base64: z.string() }),
  /** The command has started. Only its caller learns `id`, under which it takes input. */
  z.object({ type: z.literal("exec-in"), id: z.string() }),
  z.object({ type: z.literal("exec-wait") }),
]);

/** Ours: the next piece of a command's input, on a connection of its own. An empty piece is the end. */
export const inputSchema = z.object({ type: z.literal("input"), id: z.string(), base64: z.string() });
/** Its reply, once the command's pipe has taken it. */
export const fedSchema = z.object({ open: z.boolean() });

export type Progress = z.infer<typeof progressSchema>;
export type RunPayload = z.infer<typeof payloadSchema>;
export type RunError = z.infer<typeof errorSchema>;
export type Outcome<Payload> = { ok: true; payload: Payload } | { ok: false; error: RunError };
export type RunOutcome = Outcome<RunPayload>;
export type Query = z.infer<typeof querySchema>;

export function aboutRun(
  { command, agentName, sessionKey, cwd }: RunRequest,
  source: Source,
): Omit<AuditEvent, "kind"> {
  return { ...source, agent: agentName, session: sessionKey, command: valuesOf(command.words), cwd };
}

export function launchFailure(launchError: string): RunPayload {
  const error = `Command failed during launch or output capture (${launchError})`;
  return { timedOut: false, success: false, stdout: "", stderr: "", error, launchError };
}

export function runErrorOf(error: unknown): RunError {
  if (error instanceof Refusal) {
    const { message, reason, code: refusal, detail } = error;
    return { code: "UNAVAILABLE", message, reason, refusal, detail };
  }
  if (codeOf(error) === "INVALID_REQUEST")
    return { code: "INVALID_REQUEST", message: messageOf(error), reason: "invalid" };
  return { code: "UNAVAILABLE", message: messageOf(error), reason: "failed" };
}

export async function outcomeOf<Payload>(run: () => Promise<Payload>): Promise<Outcome<Payload>> {
  try {
    return { ok: true, payload: await run() };
  } catch (error) {
    const stopping = codeOf(error) === "stopping";
    return {
      ok: false,
      error: runErrorOf(stopping ? new Refusal("cancelled", "The app is stopping.", { tellCaller: true }) : error),
    };
  }
}
