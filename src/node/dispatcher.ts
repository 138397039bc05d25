import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { check, checkJson } from "../base/schema.ts";
import type { Invocation, NodeCommand } from "../commands/command.ts";
import type { Connection } from "../gateway/connection.ts";
import type { Endpoint } from "../gateway/socket.ts";
import { invalidRequest } from "../policy/request.ts";
import { startTimer } from "../process/timer.ts";

const invokeSchema = z.object({
  id: z.string(),
  nodeId: z.string(),
  command: z.string(),
  paramsJSON: z.nullish(z.string()),
  timeoutMs: z.nullish(z.number()),
  idempotencyKey: z.nullish(z.string()),
});
const cancelSchema = z.object({ invokeId: z.string() });

type Invoke = z.infer<typeof invokeSchema>;
type Answer =
  { ok: true; payload?: unknown; payloadJSON?: string } | { ok: false; error: { code: string; message: string } };

function failed(error: unknown): Answer {
  const code = error instanceof Failure && /^[A-Z_]+$/.test(error.code) ? error.code : "UNAVAILABLE";
  return { ok: false, error: { code, message: messageOf(error) } };
}

/** Serves the Gateway's calls from a command table, each under its own signal. */
export class Dispatcher {
  private readonly running = new Set<Promise<void>>();

  constructor(private readonly commands: () => readonly NodeCommand[]) {}

  /** A call cannot be answered on another connection, so it ends with its own. */
  attach(connection: Connection, endpoint: Endpoint): void {
    const calls = new Map<string, AbortController>();
    void connection.closed.then((reason) => {
      for (const call of calls.values()) call.abort(reason);
    });
    connection.onEvent((event, payload) => {
      if (event === "node.invoke.cancel") {
        const cancel = check(cancelSchema, payload);
        if (cancel.ok)
          calls.get(cancel.value.invokeId)?.abort(new Failure("cancelled", "The Gateway cancelled the call."));
      } else if (event === "node.invoke.request") {
        const invoke = check(invokeSchema, payload);
        if (!invoke.ok) log.warn(`Ignored a call from the Gateway: ${invoke.problem}`);
        else if (!calls.has(invoke.value.id)) this.start({ connection, endpoint }, invoke.value, calls);
      }
    });
  }

  /** Resolves when every call has cleaned up after itself. */
  async drain(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  private start(
    origin: Pick<Invocation, "connection" | "endpoint">,
    invoke: Invoke,
    calls: Map<string, AbortController>,
  ): void {
    const call = new AbortController();
    calls.set(invoke.id, call);
    const expire = (): void => call.abort(new Failure("cancelled", "The Gateway's deadline passed."));
    const stopTimer = invoke.timeoutMs && invoke.timeoutMs > 0 ? startTimer(invoke.timeoutMs, expire) : undefined;
    const work = this.serve(invoke, {
      signal: call.signal,
      ...origin,
      idempotencyKey: invoke.idempotencyKey ?? undefined,
    })
      .catch((error: unknown) => log.warn(`Could not answer ${invoke.command}: ${messageOf(error)}`))
      .finally(() => {
        stopTimer?.();
        calls.delete(invoke.id);
        this.running.delete(work);
      });
    this.running.add(work);
  }

  private async serve(invoke: Invoke, invocation: Invocation): Promise<void> {
    const answer = await this.answer(invoke, invocation).catch(failed);
    if (invocation.signal.aborted) return;
    const send = (result: Answer): Promise<unknown> =>
      invocation.connection.request("node.invoke.result", { id: invoke.id, nodeId: invoke.nodeId, ...result });
    await send(answer).catch((error: unknown) => {
      if (codeOf(error) !== "frame_too_large") throw error;
      return send(failed(new Error(`PAYLOAD_TOO_LARGE: ${messageOf(error)} Ask for a smaller result.`)));
    });
  }

  private async answer({ command: name, paramsJSON }: Invoke, invocation: Invocation): Promise<Answer> {
    const command = this.commands().find((candidate) => candidate.name === name);
    if (!command) throw new Failure("UNAVAILABLE", "command not supported");
    const params = paramsJSON ? checkJson(z.unknown(), paramsJSON) : undefined;
    if (params?.ok === false) throw invalidRequest("INVALID_REQUEST: paramsJSON is not valid JSON");
    const payload = await command.run(params?.value, invocation);
    return command.media ? { ok: true, payload } : { ok: true, payloadJSON: JSON.stringify(payload) };
  }
}
