import * as z from "zod/mini";
import { callApp } from "../api/operation-client.ts";
import { codeOf, Failure, messageOf, relayed } from "../base/failure.ts";
import type { Command, Offer } from "../commands/command.ts";
import { CommandFailure } from "../commands/failure.ts";
import type { State } from "../state/state.ts";
import { APP_UNREACHABLE } from "./forward.ts";

/** The Gateway's deadline ends a call, through its signal. */
const NO_DEADLINE = Number.POSITIVE_INFINITY;

/** A command that the app's table checks, performs and records. */
export function performedInApp(offer: Offer, state: State): Command {
  return {
    ...offer,
    schema: z.unknown(),
    async run(params, { client, signal, source, idempotencyKey }) {
      const request = { command: offer.name, params, gateway: client.address, idempotencyKey };
      const outcome = await callApp(state, "node.perform", request, { signal, timeoutMs: NO_DEADLINE }).catch(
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
