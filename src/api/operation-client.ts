import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { check, checkJson } from "../base/schema.ts";
import { type ExchangeOptions, exchange } from "../ipc/client.ts";
import { readControlToken } from "../ipc/control-token.ts";
import { signEnvelope } from "../ipc/envelope.ts";

export interface OperationCall
  extends Pick<ExchangeOptions, "path" | "maxReplyBytes" | "timeoutMs" | "signal" | "onLine"> {
  maxRequestBytes: number;
}

const replySchema = z.union([
  z.object({ ok: z.literal(true), result: z.nonoptional(z.unknown()) }),
  z.object({ ok: z.literal(false), error: z.object({ code: z.string(), message: z.string() }) }),
]);

/** Upstream's names for the ways in which an exchange fails. */
const CODES: Record<string, string> = {
  deadline_passed: "operation_timeout",
  reply_too_large: "invalid_response",
  path_too_long: "unreachable",
};

/** The result of one operation. "unreachable" promises that nothing was sent, and "reply_lost" that something was. */
export async function callOperation(request: { operation: string }, call: OperationCall): Promise<unknown> {
  const requestJson = JSON.stringify(request);
  // Measured before connecting, so that an oversized request starts no app.
  if (Buffer.byteLength(JSON.stringify(signEnvelope("-", requestJson))) >= call.maxRequestBytes)
    throw new Failure("usage", `The request would exceed ${call.maxRequestBytes} bytes. Shorten its values.`);
  const signed = (): string => JSON.stringify(signEnvelope(readControlToken(call.path), requestJson));
  const line = await exchange({ ...call, request: signed }).catch((error: unknown) => {
    const code = CODES[codeOf(error) ?? ""];
    throw code ? new Failure(code, messageOf(error)) : error;
  });
  return resultOf(line);
}

function resultOf(line: string): unknown {
  const json = checkJson(z.unknown(), line);
  if (!json.ok) throw new Failure("operation_failed", "The app's reply is not JSON. Restart the app.");
  const reply = understood(replySchema, json.value);
  if (reply.ok) return reply.result;
  throw new Failure(reply.error.code, reply.error.message);
}

export function understood<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const checked = check(schema, value);
  if (checked.ok) return checked.value;
  throw new Failure("invalid_response", `The app's reply is not understood (${checked.problem}). Restart the app.`);
}
