import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { check, checkJson } from "../base/schema.ts";
import { ensureControlToken, readControlToken } from "../ipc/control-token.ts";
import { EnvelopeVerifier, envelopeSchema, type Verification } from "../ipc/envelope.ts";
import { type Admit, type Call, type Listener, listen, type Refusal } from "../ipc/listener.ts";

const TTL_MS = 15_000;
/** More than can be served within one TTL. */
const MAX_LIVE_NONCES = 65_536;

const namedSchema = z.looseObject({ operation: z.string() });

/** Resolves with the result. The code and message of a Failure reach the caller. */
export type Operation = (request: unknown, call: Call) => unknown;

export function operation<Request>(
  schema: z.ZodMiniType<Request>,
  handle: (request: Request, call: Call) => unknown,
): Operation {
  return (request, call) => {
    const checked = check(schema, request);
    if (!checked.ok) throw new Failure("invalid_request", `The request is not valid: ${checked.problem}.`);
    return handle(checked.value, call);
  };
}

export interface OperationServerOptions {
  path: string;
  maxRequestBytes: number;
  maxReplyBytes: number;
  admit: Admit;
  /** Rejects to refuse one operation to a caller who holds the token. */
  authorize?(operation: string, call: Call): Promise<void> | undefined;
  operations: Readonly<Record<string, Operation>>;
}

const REJECTIONS: Record<
  Exclude<Verification, "ok"> | Exclude<Refusal, "not-admitted">,
  [code: string, message: string]
> = {
  expired: ["authentication_failed", "The request has expired. Check the clock, and try again."],
  "bad-signature": ["authentication_failed", "The request is not signed with the app's token."],
  replayed: ["authentication_failed", "The request's nonce has been used before."],
  "foreign-user": ["authentication_failed", "The app serves only its own user."],
  "too-large": ["invalid_request", "The request is too large."],
  idle: ["invalid_request", "The request was not completed in time."],
  busy: ["busy", "The app is busy. Nothing was changed; try again."],
};

function errorReply(code: string, message: string): string {
  return JSON.stringify({ ok: false, error: { code, message } });
}

/** Serves named operations to callers who hold the control token: one signed request, one reply. */
export function serveOperations({
  path,
  maxRequestBytes,
  maxReplyBytes,
  admit,
  authorize,
  operations,
}: OperationServerOptions): Listener {
  const verifier = new EnvelopeVerifier({ ttlMs: TTL_MS, maxLiveNonces: MAX_LIVE_NONCES });

  async function perform(line: string, call: Call): Promise<string> {
    const envelope = checkJson(envelopeSchema, line);
    if (!envelope.ok) throw new Failure("invalid_request", `The envelope is not valid: ${envelope.problem}.`);
    const verification = verifier.verify(envelope.value, readControlToken(path));
    if (verification !== "ok") throw new Failure(...REJECTIONS[verification]);
    const request = checkJson(namedSchema, envelope.value.requestJson);
    if (!request.ok) throw new Failure("invalid_request", `The request is not valid: ${request.problem}.`);
    const name = request.value.operation;
    if (!Object.hasOwn(operations, name))
      throw new Failure("invalid_request", `The operations are ${Object.keys(operations).join(", ")}.`);
    await authorize?.(name, call);
    return JSON.stringify({ ok: true, result: (await operations[name]?.(request.value, call)) ?? null });
  }

  return listen({
    path,
    maxRequestBytes,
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
      if (Buffer.byteLength(reply) < maxReplyBytes) return reply;
      return errorReply("response_too_large", `The reply would exceed ${maxReplyBytes} bytes.`);
    },
  });
}
