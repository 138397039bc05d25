import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { check, checkJson } from "../base/schema.ts";
import type { Client } from "../commands/command.ts";
import { EFFECTS } from "../commands/effects.ts";
import { CommandFailure, invalid, unavailable } from "../commands/failure.ts";
import type { CommandTable } from "../commands/table.ts";
import type { Connection } from "../gateway/connection.ts";
import type { Endpoint } from "../gateway/socket.ts";
import { startTimer } from "../process/timer.ts";
import { Turn } from "../process/turn.ts";
import { clientOf } from "./client.ts";

const invokeSchema = z.object({
  id: z.string(),
  nodeId: z.string(),
  command: z.string(),
  paramsJSON: z.nullish(z.string()),
  timeoutMs: z.nullish(z.number()),
  idempotencyKey: z.nullish(z.string()),
  sessionKey: z.nullish(z.string()),
});
const paramsSchema = z.unknown();
const cancelSchema = z.object({ invokeId: z.string() });

type Invoke = z.infer<typeof invokeSchema>;
type Answer =
  { ok: true; payload?: unknown; payloadJSON?: string } | { ok: false; error: { code: string; message: string } };

const WIRE_CODE = /^(INVALID_REQUEST|SYSTEM_RUN_DENIED|MCP_\w+)$/;

/** Upstream has few codes. A device command's own code goes at the start of the message. */
export function wireErrorOf(error: unknown): { code: string; message: string } {
  const [code, message] = [codeOf(error), messageOf(error)];
  if (error instanceof CommandFailure) {
    return {
      code: error.kind,
      message: `${error.code === "bad_params" ? "Error: INVALID_REQUEST" : code}: ${message}`,
    };
  }
  return { code: code && WIRE_CODE.test(code) ? code : "UNAVAILABLE", message };
}

const failed = (error: unknown): Answer => ({ ok: false, error: wireErrorOf(error) });

/** Serves the Gateway's calls from a command table, each under its own signal. */
export class Dispatcher {
  private readonly running = new Set<Promise<void>>();
  /** For each declared command: the client that it serves, and what ends that when the command is switched off. */
  private readonly offers = new Map<string, { client: Client; withdrawn: AbortController }>();

  constructor(private readonly table: CommandTable) {}

  /** A call cannot be answered on another connection, so it ends with its own. */
  attach(connection: Connection, endpoint: Endpoint, declared: readonly string[] = []): void {
    const client = clientOf(connection, endpoint);
    for (const name of declared) this.offer(name, client);
    const calls = new Map<string, AbortController>();
    void connection.closed.then((reason) => {
      for (const call of calls.values()) call.abort(reason);
    });
    connection.onEvent((event, payload) => {
      const cancelled = event === "node.invoke.cancel" && cancelSchema.safeParse(payload).data?.invokeId;
      if (cancelled) calls.get(cancelled)?.abort(new Failure("cancelled", "The Gateway cancelled the call."));
      if (event !== "node.invoke.request") return;
      const invoke = check(invokeSchema, payload);
      if (!invoke.ok) return log.warn(`Ignored a call from the Gateway: ${invoke.problem}`);
      const { id, command } = invoke.value;
      if (calls.has(id)) return;
      const work = this.serve(connection, client, invoke.value, calls.getOrInsert(id, new AbortController()))
        .catch((error: unknown) => log.warn(`Could not answer ${command}: ${messageOf(error)}`))
        .finally(() => calls.delete(id) && this.running.delete(work));
      this.running.add(work);
    });
  }

  /** Ends all that a command is doing, as the end of the connection would. Other commands go on. */
  withdraw(name: string): void {
    const offer = this.offers.get(name);
    const [, whenOff] = EFFECTS[this.table.find(name).effect].switch ?? [];
    if (!offer || !whenOff) return;
    offer.withdrawn.abort(unavailable(whenOff, "the owner has switched it off."));
    // It may be switched on again while this connection lasts.
    this.offer(name, offer.client);
  }

  /** Resolves when every call has cleaned up after itself. */
  async drain(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  private offer(name: string, client: Client): void {
    const withdrawn = new AbortController();
    this.offers.set(name, { client, withdrawn });
    this.table.find(name).attach?.({ ...client, signal: AbortSignal.any([client.signal, withdrawn.signal]) });
  }

  private async serve(connection: Connection, client: Client, invoke: Invoke, call: AbortController): Promise<void> {
    const expire = (): void => call.abort(new Failure("cancelled", "The Gateway's deadline passed."));
    const stopTimer = invoke.timeoutMs && invoke.timeoutMs > 0 ? startTimer(invoke.timeoutMs, expire) : undefined;
    using turn = new Turn();
    const answer = await this.answer(connection, invoke, client, call.signal, turn).catch(failed).finally(stopTimer);
    if (call.signal.aborted) return;
    const send = (result: Answer): Promise<unknown> =>
      connection.request("node.invoke.result", { id: invoke.id, nodeId: invoke.nodeId, ...result });
    await send(answer).catch((error: unknown) => {
      if (codeOf(error) !== "frame_too_large") throw error;
      return send(failed(unavailable("PAYLOAD_TOO_LARGE", `${messageOf(error)} Ask for a smaller result.`)));
    });
  }

  private async answer(
    connection: Connection,
    invoke: Invoke,
    client: Client,
    call: AbortSignal,
    turn: Turn,
  ): Promise<Answer> {
    const { paramsJSON, idempotencyKey, nodeId, sessionKey } = invoke;
    const command = this.table.find(invoke.command);
    const params = paramsJSON ? checkJson(paramsSchema, paramsJSON) : undefined;
    if (params?.ok === false) throw invalid("paramsJSON is not valid JSON");
    const withdrawn = this.offers.get(command.name)?.withdrawn.signal;
    const signal = withdrawn ? AbortSignal.any([call, withdrawn]) : call;
    const openStream = async (until: AbortSignal) =>
      (await import("./duplex.ts")).openDuplex(connection, invoke, until);
    const payload = await this.table
      .call(command, params?.value, {
        signal,
        client,
        idempotencyKey,
        nodeId,
        sessionKey,
        openStream,
        takeTurn: turn.take,
      })
      .catch((error: unknown) => {
        throw withdrawn?.aborted ? withdrawn.reason : error;
      });
    // The Gateway passes `payloadJSON` on twice, which a picture cannot afford.
    return EFFECTS[command.effect].device ? { ok: true, payload } : { ok: true, payloadJSON: JSON.stringify(payload) };
  }
}
