import { EventEmitter, once } from "node:events";
import type { Pending } from "../../api/admin-wire.ts";
import type { Caller } from "../../api/launch.ts";
import { callApp } from "../../api/operation-client.ts";
import { Failure } from "../../base/failure.ts";
import type { Answer } from "./answer.ts";
import { SETTLE_MS } from "./prompt-text.ts";
import { TerminalPrompter } from "./terminal-prompter.ts";

type Send = (id: string, answer: Answer) => Promise<unknown>;

/** Puts the running app's oldest request to the person at this terminal, until they end the input. */
export async function answerInTerminal(caller: Caller, stop: AbortSignal, send: Send): Promise<void> {
  const terminal = new TerminalPrompter();
  if (!terminal.available())
    throw new Failure("usage", 'This needs a terminal. In a script, use --json, or "approvals pending" and "allow".');

  const done = new AbortController();
  using _leaving = { [Symbol.dispose]: () => done.abort() };
  const lists = new EventEmitter();
  let waiting: Pending[] = [];
  let shown: { id: string; gone: AbortController } | undefined;
  const onItem = (latest: Pending[]): void => {
    waiting = latest;
    const current = latest.find(({ id }) => id === shown?.id);
    // One that was missed can wait, and gives way to one that cannot.
    if (!current || (current.missed && !latest[0]?.missed)) shown?.gone.abort();
    lists.emit("list");
  };
  const options = { timeoutMs: Infinity, signal: AbortSignal.any([stop, done.signal]), onItem };
  callApp(caller, "approvals.watch", {}, options).catch((error: unknown) => done.abort(error));
  const nextList = (): Promise<unknown> =>
    once(lists, "list", { signal: done.signal }).catch(() => done.signal.throwIfAborted());

  await nextList();
  for (;;) {
    done.signal.throwIfAborted();
    if (waiting.length === 0) console.log("Waiting for requests. Ctrl-C ends this.");
    while (!waiting[0]) await nextList();
    const [request, ...others] = waiting as [Pending, ...Pending[]];
    shown = { id: request.id, gone: new AbortController() };
    const signal = AbortSignal.any([done.signal, shown.gone.signal]);
    const note = ` (${request.id}${others.length > 0 ? `, and ${others.length} more waiting` : ""})`;
    const answer = await terminal.ask(request, request.expiresAtMs, signal, note).catch(() => undefined);
    if (!answer && !signal.aborted) return;
    if (!answer) {
      if (!done.signal.aborted) await Bun.sleep(SETTLE_MS);
      continue;
    }
    await send(request.id, answer);
    waiting = waiting.filter(({ id }) => id !== request.id);
  }
}
