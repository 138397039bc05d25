import * as z from "zod/mini";
import { codeOf, Failure, messageOf, relayed } from "../base/failure.ts";
import { check, checkJson, isRecord } from "../base/schema.ts";
import { exchange } from "../ipc/client.ts";
import { readControlToken } from "../ipc/control-token.ts";
import { signEnvelope } from "../ipc/envelope.ts";
import { SWIFT_EPOCH_MS } from "./control-wire.ts";
import { type Caller, withApp } from "./launch.ts";
import {
  type ItemOf,
  OPERATIONS,
  type OperationName,
  type RequestOf,
  type ResultOf,
  type Schemas,
  SOCKETS,
} from "./operations.ts";

const DEFAULT_TIMEOUT_MS = 15_000;

export interface CallOptions<Name extends OperationName> {
  /** Starts a stopped app. Otherwise that is "unreachable". */
  launch?: boolean;
  /** On the control socket it covers the app's start too. */
  timeoutMs?: number;
  signal?: AbortSignal;
  onItem?(item: ItemOf<Name>): unknown;
}

const replySchema = z.union([
  z.object({ ok: z.literal(true), result: z.nonoptional(z.unknown()) }),
  z.object({ ok: z.literal(false), error: z.object({ code: z.string(), message: z.string() }) }),
]);

/** Upstream's names for the ways in which an exchange fails. */
const UPSTREAM_CODES = new Map<unknown, Failure["code"]>([
  ["deadline_passed", "operation_timeout"],
  ["reply_too_large", "invalid_response"],
  ["path_too_long", "unreachable"],
]);

/** Has the app perform one operation. */
export async function callApp<Name extends OperationName>(
  caller: Caller,
  operation: Name,
  fields: RequestOf<Name>,
  { launch = false, timeoutMs = DEFAULT_TIMEOUT_MS, signal, onItem }: CallOptions<Name> = {},
): Promise<ResultOf<Name>> {
  const { socket, schemas } = OPERATIONS[operation];
  const { result, stream }: Schemas = await schemas();
  const { pathIn, maxFrameBytes } = SOCKETS[socket];
  const path = pathIn(caller.profile.profileDir);
  const deadlineMs = socket === "control" ? Date.now() + timeoutMs : undefined;
  const deadline = deadlineMs && (deadlineMs - SWIFT_EPOCH_MS) / 1000;
  const requestJson = JSON.stringify({ operation, ...(fields as object), deadline });
  // Measured before connecting, so that an oversized request starts no app.
  if (Buffer.byteLength(JSON.stringify(signEnvelope("-", requestJson))) >= maxFrameBytes)
    throw new Failure("usage", `The request would exceed ${maxFrameBytes} bytes. Shorten its values.`);

  let reply: unknown;
  const send = (): Promise<unknown> =>
    exchange({
      path,
      request: () => JSON.stringify(signEnvelope(readControlToken(path), requestJson)),
      maxReplyBytes: maxFrameBytes,
      timeoutMs: deadlineMs ? Math.max(1, deadlineMs - Date.now()) : timeoutMs,
      signal,
      async onLine(line) {
        const json = checkJson(z.unknown(), line);
        if (!json.ok) throw new Failure("operation_failed", "The app's reply is not JSON. Restart the app.");
        reply = json.value;
        if (!stream || (isRecord(reply) && "ok" in reply)) return false;
        await onItem?.(understood(stream, reply) as ItemOf<Name>);
        return true;
      },
    }).catch((error: unknown) => {
      const code = UPSTREAM_CODES.get(codeOf(error));
      throw code ? new Failure(code, messageOf(error)) : error;
    });
  await withApp(caller, { launch, timeoutMs: deadlineMs && timeoutMs }, send).catch((error: unknown) => {
    // Upstream calls this "unreachable" too. Renamed any earlier, it would make withApp send the request again.
    throw socket === "control" && codeOf(error) === "reply_lost" ? new Failure("unreachable", messageOf(error)) : error;
  });
  const answer = understood(replySchema, reply);
  if (!answer.ok) throw relayed(answer.error.code, answer.error.message);
  return understood(result, answer.result) as ResultOf<Name>;
}

function understood<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const checked = check(schema, value);
  if (checked.ok) return checked.value;
  throw new Failure("invalid_response", `The app's reply is not understood (${checked.problem}). Restart the app.`);
}
