import type { Handlers } from "../api/operation-server.ts";
import type { ItemOf } from "../api/operations.ts";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import type { ByteStream, Client } from "../commands/command.ts";
import { CommandFailure, unavailable } from "../commands/failure.ts";
import { FORWARDABLE } from "../commands/forwardable.ts";
import type { CommandTable } from "../commands/table.ts";
import { unlessAborted } from "../process/timer.ts";

/** The node host holds the connection to this Gateway, so nothing can be sent to it or asked of it from here. */
function farClient(address: string, signal: AbortSignal): Client {
  return {
    address,
    signal,
    emit: async () => {},
    publish() {},
    report() {},
    skillBins: async () => [],
    hostedPage: () => Promise.reject(unavailable("CANVAS_HOST_NOT_CONFIGURED", "a node host shows no canvas.")),
  };
}

/** Performs commands for a node host, as the app's own node would. */
export function forwardingOperations(table: CommandTable): Handlers<"node.perform" | "node.feed"> {
  const waiting = new Map<string, (base64: string | undefined) => void>();

  async function openStream(
    send: (item: ItemOf<"node.perform">) => Promise<void>,
    signal: AbortSignal,
  ): Promise<ByteStream | undefined> {
    const ask = async (step: "open" | "receive"): Promise<string | undefined> => {
      const id = crypto.randomUUID();
      const fed = new Promise<string | undefined>((resolve) => waiting.set(id, resolve));
      using _asked = { [Symbol.dispose]: () => void waiting.delete(id) };
      await send({ step, id });
      return await unlessAborted(fed, signal);
    };
    if ((await ask("open")) === undefined) return undefined;
    return {
      send: (message) => send({ step: "send", base64: message.toBase64() }),
      receive: async () => Buffer.from((await ask("receive")) ?? "", "base64"),
      [Symbol.dispose]() {},
    };
  }

  return {
    "node.feed": ({ id, base64 }) => waiting.get(id)?.(base64) ?? null,
    async "node.perform"({ command, params, gateway, idempotencyKey, sessionKey }, { signal, send }) {
      if (!FORWARDABLE.some(({ name }) => name === command))
        throw new Failure("invalid_request", "A node host may not forward that command.");
      try {
        const call = {
          signal,
          idempotencyKey,
          sessionKey,
          client: farClient(gateway, signal),
          openStream: (until: AbortSignal) => openStream(send, until),
        };
        return { ok: true, payload: await table.call(table.find(command), params, call, "node-host") };
      } catch (error) {
        const kind = error instanceof CommandFailure ? error.kind : undefined;
        return { ok: false, kind, code: codeOf(error) ?? "UNAVAILABLE", message: messageOf(error) };
      }
    },
  };
}
