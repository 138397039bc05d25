import * as z from "zod/mini";
import { callApp } from "../api/operation-client.ts";
import type { ItemOf } from "../api/operations.ts";
import { codeOf, Failure, messageOf, relayed } from "../base/failure.ts";
import type { ByteStream, Call, Command, Offer } from "../commands/command.ts";
import { CommandFailure } from "../commands/failure.ts";
import type { State } from "../state/state.ts";
import { APP_UNREACHABLE } from "./forward.ts";

/** The Gateway's deadline ends a call, through its signal. */
const NO_DEADLINE = Number.POSITIVE_INFINITY;

/** Does with the Gateway's stream what the app asks. The signal is the call's, and aborts too if the stream breaks. */
function relayStream(state: State, call: Call, held: DisposableStack) {
  const ended = held.adopt(new AbortController(), (controller) => controller.abort());
  const signal = AbortSignal.any([call.signal, ended.signal]);
  let stream: ByteStream | undefined;
  const feed = (id: string, bytes: Uint8Array | undefined): Promise<unknown> =>
    callApp(state, "node.feed", { id, base64: bytes?.toBase64() }, { signal });
  const onItem = async (item: ItemOf<"node.perform">): Promise<unknown> => {
    if (item.step === "send") return stream?.send(Buffer.from(item.base64, "base64"));
    if (item.step === "open") {
      stream = held.use(await call.openStream?.(signal));
      return feed(item.id, stream && new Uint8Array());
    }
    // Not awaited: the app may end the call while the Gateway is silent.
    const fed = stream?.receive().then((bytes) => feed(item.id, bytes));
    return void fed?.catch((error: unknown) => ended.abort(error));
  };
  return { onItem, signal };
}

/** A command that the app's table checks, performs and records. */
export function performedInApp(offer: Offer, state: State): Command {
  return {
    ...offer,
    schema: z.unknown(),
    async run(params, call) {
      const { client, source, idempotencyKey, sessionKey } = call;
      using held = new DisposableStack();
      const { onItem, signal } = relayStream(state, call, held);
      const request = { command: offer.name, params, gateway: client.address, idempotencyKey, sessionKey };
      const outcome = await callApp(state, "node.perform", request, { signal, timeoutMs: NO_DEADLINE, onItem }).catch(
        (error: unknown) => {
          if (codeOf(error) !== "unreachable") throw error;
          const message = `COMPANION_APP_UNAVAILABLE: ${APP_UNREACHABLE}\n${messageOf(error)}`;
          state.audit.refused({ ...source, command: [offer.name] }, message);
          throw new Failure("UNAVAILABLE", message);
        },
      );
      if (outcome.ok) return outcome.payload;
      const { kind, code, message } = outcome;
      throw kind ? new CommandFailure(kind, code as CommandFailure["code"], message) : relayed(code, message);
    },
  };
}
