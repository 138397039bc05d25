import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import {
  answerSchema,
  MAX_EXEC_REPLY_BYTES,
  type Outcome,
  outcomeSchema,
  outputLineSchema,
  type Query,
  type RunOutcome,
} from "../exec/outcome.ts";
import { exchange } from "../ipc/client.ts";
import { signEnvelope } from "../ipc/envelope.ts";
import type { RunFields } from "../policy/request.ts";
import type { RunOptions } from "../process/run.ts";

/** For a locked store, and for ending a command that ignores its first signal. */
const DEADLINE_MARGIN_MS = 15_000;

const replySchema = z.union([outcomeSchema, outputLineSchema]);

export interface ExecCall extends Partial<Pick<RunOptions, "signal" | "onOutput">> {
  socket: { path: string; token: string };
  /** How long the app may spend asking its owner. The command's own clock starts after that. */
  promptSeconds: number;
}

/** Has the app judge and run a command. Fails as `exchange` does. */
export async function runInApp(
  fields: RunFields,
  { socket, promptSeconds, signal, onOutput }: ExecCall,
): Promise<RunOutcome> {
  const requestJson = JSON.stringify({ ...fields, stream: onOutput && true });
  const limited = fields.timeoutMs && fields.timeoutMs > 0 && !onOutput;
  let outcome: RunOutcome | undefined;
  await exchange({
    path: socket.path,
    request: () => JSON.stringify({ type: "exec", ...signEnvelope(socket.token, requestJson) }),
    maxReplyBytes: MAX_EXEC_REPLY_BYTES,
    // A stream goes at its reader's pace, so it has no deadline of its own.
    timeoutMs: limited ? Number(fields.timeoutMs) + promptSeconds * 1000 + DEADLINE_MARGIN_MS : undefined,
    signal,
    async onLine(line) {
      const reply = checkJson(replySchema, line);
      if (!reply.ok) return false;
      if ("ok" in reply.value) outcome = reply.value;
      else await onOutput?.(reply.value.stream, Buffer.from(reply.value.base64, "base64"));
      return outcome === undefined;
    },
  });
  if (outcome) return outcome;
  throw new Failure("reply_lost", `The reply from ${socket.path} is not understood. The command may have run.`);
}

/** Has the app prepare a command or find programs. The type is our own, so that an app that lacks it runs nothing. */
export async function queryApp(
  query: Query,
  { path, token }: ExecCall["socket"],
  signal: AbortSignal,
): Promise<Outcome<unknown>> {
  const request = (): string => JSON.stringify({ type: "query", ...signEnvelope(token, JSON.stringify(query)) });
  const reply = checkJson(answerSchema, await exchange({ path, request, maxReplyBytes: MAX_EXEC_REPLY_BYTES, signal }));
  if (reply.ok) return reply.value;
  throw new Failure("reply_lost", `The reply from ${path} is not understood.`);
}
