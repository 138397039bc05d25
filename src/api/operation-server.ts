import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { check, checkJson } from "../base/schema.ts";
import { ensureControlToken, readControlToken } from "../ipc/control-token.ts";
import { EnvelopeVerifier, envelopeSchema, type Verification } from "../ipc/envelope.ts";
import type { Claim } from "../ipc/keeper.ts";
import { type Admit, type Call, type Listener, listen, type Refusal } from "../ipc/listener.ts";
import { refuseDescendant } from "../process/ancestry.ts";
import type { Profile } from "../state/profile.ts";
import {
  type ItemOf,
  OPERATIONS,
  type OperationName,
  type RequestOf,
  type ResultOf,
  type Schemas,
  SOCKETS,
  type SocketName,
} from "./operations.ts";

const TTL_MS = 15_000;
/** More than can be served within one TTL. */
const MAX_LIVE_NONCES = 65_536;

const namedSchema = z.looseObject({ operation: z.string() });

/** The code and message of a Failure that it throws reach the caller. */
export type Handler<Name extends OperationName> = (
  request: RequestOf<Name>,
  call: Omit<Call, "send"> & { send(item: ItemOf<Name>): Promise<void> },
) => ResultOf<Name> | Promise<ResultOf<Name>>;
export type Handlers<Names extends OperationName> = { [Name in Names]: Handler<Name> };
/** The handler of any operation. */
export type Operation = (request: never, call: never) => unknown;

const REJECTIONS: Record<
  Exclude<Verification, "ok"> | Exclude<Refusal, "not-admitted">,
  [code: Failure["code"], message: string]
> = {
  expired: ["authentication_failed", "The request has expired. Check the clock, and try again."],
  "bad-signature": ["authentication_failed", "The request is not signed with the app's token."],
  replayed: ["authentication_failed", "The request's nonce has been used before."],
  "foreign-user": ["authentication_failed", "The app serves only its own user."],
  "too-large": ["invalid_request", "The request is too large."],
  "not-utf8": ["invalid_request", "The request is not valid UTF-8."],
  idle: ["invalid_request", "The request was not completed in time."],
  busy: ["busy", "The app is busy. Nothing was changed; try again."],
};

function errorReply(code: string, message: string): string {
  return JSON.stringify({ ok: false, error: { code, message } });
}

/** Serves named operations to callers who hold the control token: one signed request, one reply. */
export function serveOperations(
  socket: SocketName,
  { profileDir }: Profile,
  handlers: Readonly<Record<string, Operation>>,
  admit: Admit,
): Listener & Claim {
  const { pathIn, maxFrameBytes } = SOCKETS[socket];
  const path = pathIn(profileDir);
  const verifier = new EnvelopeVerifier({ ttlMs: TTL_MS, maxLiveNonces: MAX_LIVE_NONCES });

  async function perform(line: string, call: Call): Promise<string> {
    const envelope = checkJson(envelopeSchema, line);
    if (!envelope.ok) throw new Failure("invalid_request", `The envelope is not valid: ${envelope.problem}.`);
    const verification = verifier.verify(envelope.value, readControlToken(path));
    if (verification !== "ok") throw new Failure(...REJECTIONS[verification]);
    const request = checkJson(namedSchema, envelope.value.requestJson);
    if (!request.ok) throw new Failure("invalid_request", `The request is not valid: ${request.problem}.`);
    const name = request.value.operation;
    const row = Object.hasOwn(handlers, name) ? OPERATIONS[name as OperationName] : undefined;
    if (row?.socket !== socket)
      throw new Failure("invalid_request", `The operations are ${Object.keys(handlers).join(", ")}.`);
    if (row.effect === "changes") await refuseDescendant(call.peer.pid);
    const schemas: Schemas = await row.schemas();
    const fields = check(schemas.request ?? namedSchema, request.value);
    if (!fields.ok) throw new Failure("invalid_request", `The request is not valid: ${fields.problem}.`);
    const send = (item: unknown): Promise<void> => call.send(JSON.stringify(item));
    const result = await handlers[name]?.(fields.value as never, { ...call, send } as never);
    return JSON.stringify({ ok: true, result: result ?? null });
  }

  return listen({
    path,
    maxRequestBytes: maxFrameBytes,
    onLease: () => ensureControlToken(path),
    admit,
    refusal: (reason, cause) =>
      reason === "not-admitted"
        ? errorReply("authentication_failed", messageOf(cause))
        : errorReply(...REJECTIONS[reason]),
    async serve(line, call) {
      const reply = await perform(line, call).catch((error: unknown) => {
        if (codeOf(error) === "stopping") return errorReply("cancelled", "The app is stopping.");
        return errorReply(error instanceof Failure ? error.code : "operation_failed", messageOf(error));
      });
      if (Buffer.byteLength(reply) < maxFrameBytes) return reply;
      return errorReply("response_too_large", `The reply would exceed ${maxFrameBytes} bytes.`);
    },
  });
}
