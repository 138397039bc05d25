import * as z from "zod/mini";
import type { OutputStream, RunOptions } from "../../process/run.ts";
import { MAX_ERROR_LENGTH } from "./lines.ts";

export type Launch = Pick<RunOptions, "argv" | "argv0" | "cwd" | "env" | "timeoutMs">;

export type Request =
  | { type: "run"; id: number; launch: Launch; reads: boolean }
  | { type: "consumed"; id: number; stream: OutputStream }
  | { type: "input"; id: number; base64: string }
  | { type: "cancel" | "abort" | "end-background"; id: number }
  | { type: "report-idle" | "stop" };

const id = z.int();

/** A runner lives among the commands, so what it says is checked. It names no process. */
export const reply = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["ready", "idle"]) }),
  z.object({ type: z.literal("unconfined"), reason: z.string().check(z.maxLength(MAX_ERROR_LENGTH)) }),
  z.object({ type: z.literal(["started", "background", "background-ended"]), id }),
  z.object({ type: z.literal("fed"), id, open: z.boolean() }),
  z.object({ type: z.literal("output"), id, stream: z.enum(["stdout", "stderr"]), base64: z.string() }),
  z.object({ type: z.literal("cancelled"), id, inTime: z.boolean() }),
  z.object({
    type: z.literal("failed"),
    id,
    // The system's codes and the runtime's, and none of ours.
    code: z.optional(z.string().check(z.regex(/^E[A-Z0-9_]{1,40}$/))),
    message: z.string().check(z.maxLength(MAX_ERROR_LENGTH)),
  }),
  z.object({
    type: z.literal("ended"),
    id,
    result: z.object({
      exitCode: z.optional(z.int().check(z.gte(0), z.lte(255))),
      signal: z.optional(z.string().check(z.regex(/^SIG[A-Z0-9+]{1,12}$/))),
      timedOut: z.boolean(),
      cancelled: z.optional(z.literal(true)),
    }),
  }),
]);

export type Reply = z.infer<typeof reply>;
