import type * as z from "zod/mini";
import { codeOf, Failure, messageOf, relayed } from "../../base/failure.ts";
import { exchange } from "../../ipc/client.ts";
import { decodeCase, decodePayload, encodeCase } from "../codec.ts";
import { MAX_MESSAGE_BYTES, NEWEST_MINOR, PROTOCOL_MAJOR } from "../protocol.ts";
import { REPLIES, type Reply, type ReplyCase } from "./replies.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;
export const UNCERTAIN = "The request may have taken effect: check before you repeat it.";

/** Delivers one request, once, and gives the reply. */
export type Transport = (request: string, timeoutMs: number) => Promise<string>;

export function socketTransport(path: string, signal: AbortSignal): Transport {
  return (request, timeoutMs) =>
    exchange({ path, request, timeoutMs, signal, framing: "eof", maxReplyBytes: MAX_MESSAGE_BYTES });
}

/** One host, at the protocol version that both sides speak. */
export class BridgeClient {
  private constructor(
    private readonly transport: Transport,
    private readonly timeoutMs: number,
    readonly handshake: Reply<"handshake">,
  ) {}

  /** A host refuses a version that it does not know and names no other, so each older one is offered in turn. */
  static async connect(transport: Transport, timeoutMs: number): Promise<BridgeClient> {
    const client = { processIdentifier: process.pid };
    for (let minor = NEWEST_MINOR; minor >= 0; minor--) {
      const request = encodeCase({
        name: "handshake",
        payload: { protocolVersion: { major: PROTOCOL_MAJOR, minor }, client },
      });
      let handshake: Reply<"handshake">;
      try {
        handshake = decode(await transport(request, Math.min(timeoutMs, HANDSHAKE_TIMEOUT_MS)), "handshake");
      } catch (error) {
        if (codeOf(error) === "version_mismatch") continue;
        throw error;
      }
      if (handshake.negotiatedVersion.major !== PROTOCOL_MAJOR || handshake.negotiatedVersion.minor > minor) break;
      return new BridgeClient(transport, timeoutMs, handshake);
    }
    throw new Failure("version_mismatch", `It speaks no protocol from 1.0 to 1.${NEWEST_MINOR}.`);
  }

  /** Why this host cannot do one of these operations, if so. */
  unfit(operations: readonly string[]): Failure | undefined {
    const { supportedOperations, enabledOperations = supportedOperations, permissionTags } = this.handshake;
    const unknown = operations.find((name) => !supportedOperations.includes(name));
    if (unknown) return new Failure("operation_not_supported", `It does not offer ${unknown}.`);
    const barred = operations.find((name) => !enabledOperations.includes(name));
    if (!barred) return undefined;
    const needed = permissionTags?.[barred]?.join(" and ") || "required";
    return new Failure("permission_denied", `It lacks the ${needed} permission for ${barred}.`);
  }

  /** `extraMs` is for an operation that takes time by its nature. A host's error keeps its code, in snake case. */
  async call<Case extends ReplyCase>(
    operation: string,
    payload: object | undefined,
    expected: Case,
    extraMs = 0,
  ): Promise<Reply<Case>> {
    return decode(await this.transport(encodeCase({ name: operation, payload }), this.timeoutMs + extraMs), expected);
  }
}

function decode<Case extends ReplyCase>(text: string, expected: Case): Reply<Case> {
  // A handshake changes nothing.
  const caution = expected === "handshake" ? "" : ` ${UNCERTAIN}`;
  let refusal: Reply<"error">;
  try {
    const reply = decodeCase(text);
    if (reply.name === expected) return decodePayload(REPLIES[expected] as z.ZodMiniType, reply) as Reply<Case>;
    if (reply.name !== "error") throw new Error(`It is not "${expected}".`);
    refusal = decodePayload(REPLIES.error, reply);
  } catch (error) {
    throw new Failure("invalid_response", `The host's reply is not understood. ${messageOf(error)}${caution}`);
  }
  const code = (refusal.kind ?? refusal.code).replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  // A line from another program could pass for one of ours.
  const line = refusal.message.replaceAll("\n", " ");
  throw relayed(code, refusal.operationMayHaveCompleted ? line + caution : line);
}
