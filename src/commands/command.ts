import type * as z from "zod/mini";
import { check } from "../base/schema.ts";
import type { Connection } from "../gateway/connection.ts";
import type { ConnectParams } from "../gateway/protocol.ts";
import type { Endpoint } from "../gateway/socket.ts";
import { invalidRequest } from "../policy/request.ts";
import type { Source } from "../state/audit/record.ts";

export interface Invocation {
  /** Aborts on a cancel, at the Gateway's deadline, and when the connection ends. */
  readonly signal: AbortSignal;
  readonly connection: Pick<Connection, "request" | "hello">;
  /** Where that connection goes, with its pin. */
  readonly endpoint: Endpoint;
  readonly idempotencyKey?: string;
  /** For the audit. `audited` sets it. */
  readonly source?: Source;
}

/** One row of the table from which a node both advertises and serves. */
export interface NodeCommand {
  readonly name: string;
  readonly capability?: string;
  /** Whether it is switched on and can work just now. If not, it is not advertised, and `run` says why. */
  offered?(): boolean;
  /** Its result may be large, so it travels as `payload`: the Gateway would pass `payloadJSON` on twice. */
  readonly media?: boolean;
  /** What it adds to the declaration while it is offered. */
  declares?(): Pick<ConnectParams, "computerUse">;
  /**
   * Called for each connection that advertises it. `connection.signal` aborts on a disconnect, a pause, a change of
   * primary, and when the command is switched off. Events are refused until the Gateway has approved the node.
   */
  attach?(connection: Connection): void;
  /** Resolves with the payload, or with undefined for none. A Failure whose code is in upper case reaches the Gateway as it is. */
  run(params: unknown, invocation: Invocation): Promise<unknown>;
}

export function nodeCommand<Params>(
  name: string,
  capability: string | undefined,
  schema: z.ZodMiniType<Params>,
  handle: (params: Params, invocation: Invocation) => Promise<unknown>,
): NodeCommand {
  return {
    name,
    capability,
    async run(params, invocation) {
      const checked = check(schema, params ?? {});
      if (!checked.ok) throw invalidRequest(`INVALID_REQUEST: ${checked.problem}`);
      return handle(checked.value, invocation);
    },
  };
}
