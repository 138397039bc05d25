import type { Handler } from "../api/operation-server.ts";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import type { Client } from "../commands/command.ts";
import { CommandFailure, unavailable } from "../commands/failure.ts";
import { FORWARDABLE } from "../commands/forwardable.ts";
import type { CommandTable } from "../commands/table.ts";

/** The node host holds the connection to this Gateway, so nothing can be sent to it or asked of it from here. */
function farClient(address: string, signal: AbortSignal): Client {
  return {
    address,
    signal,
    emit: async () => {},
    onPaired() {},
    skillBins: async () => [],
    hostedPage: () => Promise.reject(unavailable("CANVAS_HOST_NOT_CONFIGURED", "a node host shows no canvas.")),
  };
}

/** Performs a command for a node host, as the app's own node would. */
export function performForNodeHost(table: CommandTable): Handler<"node.perform"> {
  return async ({ command, params, gateway, idempotencyKey }, { signal }) => {
    if (!FORWARDABLE.some(({ name }) => name === command))
      throw new Failure("invalid_request", "A node host may not forward that command.");
    try {
      const call = { signal, idempotencyKey, client: farClient(gateway, signal) };
      return { ok: true, payload: await table.call(table.find(command), params, call, "node-host") };
    } catch (error) {
      const kind = error instanceof CommandFailure ? error.kind : undefined;
      return { ok: false, kind, code: codeOf(error) ?? "UNAVAILABLE", message: messageOf(error) };
    }
  };
}
