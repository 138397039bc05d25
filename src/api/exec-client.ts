import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import {
  answerSchema,
  fedSchema,
  MAX_EXEC_REPLY_BYTES,
  type Outcome,
  outcomeSchema,
  progressSchema,
  type Query,
  type RunOutcome,
} from "../exec/outcome.ts";
import { exchange } from "../ipc/client.ts";
import { signEnvelope } from "../ipc/envelope.ts";
import type { RunFields } from "../policy/request.ts";
import type { RunOptions } from "../process/run.ts";

/** For a locked store, and for ending a command that ignores its first signal. */
const DEADLINE_MARGIN_MS = 15_000;
/** Of input, so that a piece fits a request. */
const MAX_PIECE_BYTES = 1024 * 1024;

const replySchema = z.union([outcomeSchema, progressSchema]);

export interface ExecCall extends Partial<Pick<RunOptions, "signal" | "onOutput" | "takeTurn">> {
  socket: { path: string; token: string };
  /** How long the app may spend asking its owner. The command's own clock starts after that. */
  promptSeconds: number;
  /** Opened only once the command has started, and read at its pace. */
  input?(): AsyncIterable<Uint8Array>;
  onWait?(): void;
}

/** Has the app judge and run a command. Fails as `exchange` does. */
export async function runInApp(
  fields: RunFields,
  { socket, promptSeconds, signal, onOutput, input, onWait, takeTurn }: ExecCall,
): Promise<RunOutcome> {
  const requestJson = JSON.stringify({
    ...fields,
    stream: onOutput && true,
    stdin: input && true,
    tellWait: onWait && true,
  });
  const limited = fields.timeoutMs && fields.timeoutMs > 0 && !onOutput;
  let outcome: RunOutcome | undefined;
  // Leaving ends the command, so that it cannot take a part of its input for the whole.
  const inputFailed = input && new AbortController();
  await exchange({
    path: socket.path,
    request: () => JSON.stringify({ type: "exec", ...signEnvelope(socket.token, requestJson) }),
    maxReplyBytes: MAX_EXEC_REPLY_BYTES,
    // A stream goes at its reader's pace, so it has no deadline of its own.
    timeoutMs: limited ? Number(fields.timeoutMs) + promptSeconds * 1000 + DEADLINE_MARGIN_MS : undefined,
    signal: inputFailed ? AbortSignal.any([inputFailed.signal, ...(signal ? [signal] : [])]) : signal,
    takeTurn,
    async onLine(line) {
      const reply = checkJson(replySchema, line);
      if (!reply.ok) return false;
      const { value } = reply;
      if ("ok" in value) outcome = value;
      else if (value.type === "exec-out") await onOutput?.(value.stream, Buffer.from(value.base64, "base64"));
      else if (value.type === "exec-wait") onWait?.();
      else if (input) passInput(input(), socket.path, value.id).catch((error: unknown) => inputFailed?.abort(error));
      return outcome === undefined;
    },
  });
  if (outcome) return outcome;
  throw new Failure("reply_lost", `The reply from ${socket.path} is not understood. The command may have run.`);
}

async function passInput(input: AsyncIterable<Uint8Array>, path: string, id: string): Promise<void> {
  const feed = async (bytes: Uint8Array): Promise<boolean> => {
    const request = JSON.stringify({ type: "input", id, base64: bytes.toBase64() });
    const reply = checkJson(fedSchema, await exchange({ path, request, maxReplyBytes: MAX_EXEC_REPLY_BYTES }));
    if (reply.ok) return reply.value.open;
    throw new Failure("reply_lost", "The app did not take all of the input, so the command was ended.");
  };
  for await (const bytes of input)
    for (let start = 0; start < bytes.length; start += MAX_PIECE_BYTES)
      if (!(await feed(bytes.subarray(start, start + MAX_PIECE_BYTES)))) return;
  await feed(new Uint8Array());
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
