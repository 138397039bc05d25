import { EventEmitter, once } from "node:events";
import * as z from "zod/mini";
import { admin } from "../../api/admin.ts";
import { type Pending, pendingSchema } from "../../api/approvals-wire.ts";
import { understood } from "../../api/operation-client.ts";
import type { Answer } from "../../app/prompts/answer.ts";
import { SETTLE_MS } from "../../app/prompts/prompt-text.ts";
import { TerminalPrompter } from "../../app/prompts/terminal-prompter.ts";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import type { Context } from "../grammar/command.ts";
import { jsonLine, warn } from "../output.ts";
import { stopSignal } from "../signals.ts";

type Caller = Omit<Context, "args">;
type Send = (id: string, answer: Answer) => Promise<unknown>;

/** Ends only by throwing. */
function follow(context: Caller, signal: AbortSignal, onList: (waiting: Pending[]) => void): Promise<unknown> {
  const onLine = (line: string): boolean => {
    if (!line.startsWith("[")) return false;
    onList(understood(pendingSchema, JSON.parse(line)));
    return true;
  };
  return admin(context, { operation: "approvals.watch" }, z.never(), { timeoutMs: Infinity, signal, onLine });
}

/** Puts the oldest request to the person at this terminal, until they end the input. */
async function converse(context: Caller, stop: AbortSignal, send: Send): Promise<void> {
  const terminal = new TerminalPrompter();
  if (!terminal.available())
    throw new Failure("usage", 'This needs a terminal. In a script, use --json, or "approvals pending" and "allow".');

  const done = new AbortController();
  using _leaving = { [Symbol.dispose]: () => done.abort() };
  const lists = new EventEmitter();
  let waiting: Pending[] = [];
  let shown: { id: string; gone: AbortController } | undefined;
  follow(context, AbortSignal.any([stop, done.signal]), (latest) => {
    waiting = latest;
    if (!latest.some(({ id }) => id === shown?.id)) shown?.gone.abort();
    lists.emit("list");
  }).catch((error: unknown) => done.abort(error));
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
    const answer = await terminal.ask(request, signal, note).catch(() => undefined);
    if (!answer && !signal.aborted) return;
    if (!answer) {
      if (!done.signal.aborted) await Bun.sleep(SETTLE_MS);
      continue;
    }
    await send(request.id, answer).catch((error: unknown) => {
      if (codeOf(error) !== "not_found") throw error;
      warn(messageOf(error));
    });
    waiting = waiting.filter(({ id }) => id !== request.id);
  }
}

export async function watchApprovals(context: Caller, send: Send): Promise<number> {
  const stop = stopSignal();
  try {
    if (context.json) await follow(context, stop, (waiting) => console.log(jsonLine(waiting)));
    else await converse(context, stop, send);
  } catch (error) {
    if (!stop.aborted) throw error;
  }
  return 0;
}
