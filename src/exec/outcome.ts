import * as z from "zod/mini";
import { codeOf, messageOf } from "../base/failure.ts";
import { Refusal } from "../policy/refusal.ts";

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

export const outcomeSchema = z.union([
  z.object({ ok: z.literal(true), payload: payloadSchema }),
  z.object({ ok: z.literal(false), error: errorSchema }),
]);

/** Ours: sent ahead of the result, only to a client whose request has `stream: true`. */
export const outputLineSchema = z.object({
  type: z.literal("exec-out"),
  stream: z.enum(["stdout", "stderr"]),
  base64: z.string(),
});

export type RunPayload = z.infer<typeof payloadSchema>;
export type RunError = z.infer<typeof errorSchema>;
export type RunOutcome = z.infer<typeof outcomeSchema>;

export function runErrorOf(error: unknown): RunError {
  if (error instanceof Refusal) {
    return {
      code: "UNAVAILABLE",
      message: error.message,
      reason: error.reason,
      refusal: error.code,
      detail: error.detail,
    };
  }
  if (codeOf(error) === "INVALID_REQUEST")
    return { code: "INVALID_REQUEST", message: messageOf(error), reason: "invalid" };
  return { code: "UNAVAILABLE", message: messageOf(error), reason: "failed" };
}

export async function outcomeOf(run: () => Promise<RunPayload>): Promise<RunOutcome> {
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
