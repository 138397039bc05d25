import { EventEmitter } from "node:events";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { InputQueue } from "../../desktop/input-queue.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Decision } from "../../policy/request.ts";
import type { ListedGrant } from "../../state/grants/grants.ts";
import type { State } from "../../state/state.ts";
import { type Answer, type Answerer, applyAnswer, offerTaken } from "./answer.ts";
import { SETTLE_MS } from "./prompt-text.ts";

/** One way of reaching the owner. */
export interface Prompter {
  /** As the audit names it. */
  readonly name: string;
  available(): boolean;
  /** Shows one prompt until it is answered or the signal aborts. Rejects if it could not be shown or ended unanswered. Settles only once it is gone. */
  ask(prompt: Prompt, signal: AbortSignal): Promise<Answer>;
}

interface Waiting {
  id: string;
  prompt: Prompt;
  expiresAtMs: number;
  /** Aborts at the first answer, or when the request ends without one. */
  over: AbortController;
  outcome: PromiseWithResolvers<Decision>;
  /** Settles once its prompts are gone. */
  shown?: Promise<void>;
  /** Why no prompt shows it, so that only the CLI can still answer. */
  unshown?: Refusal;
}

/** The requests that wait for the owner. Prompts show them one at a time, in order; the CLI sees them all. */
export class PromptQueue {
  /** Emits "change" when a request comes or goes, and "settings" when the owner may be reached differently. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly waiting = new Map<string, Waiting>();
  private readonly turns = new Queue();
  readonly stop: () => void;

  constructor(
    private readonly prompters: readonly Prompter[],
    private readonly input: Pick<InputQueue, "close">,
    private readonly state: State,
  ) {
    this.stop = state.settings.onChange(() => this.followSettings());
  }

  canAsk(): boolean {
    return this.cliMayAnswer() || this.prompters.some((prompter) => prompter.available());
  }

  /** The time limit includes the wait for earlier prompts. */
  readonly ask = async (prompt: Prompt, signal: AbortSignal): Promise<Decision> => {
    signal.throwIfAborted();
    if (!this.canAsk()) throw nobodyToAsk();
    // Synthetic input is refused throughout, so that an agent cannot answer in a window or in a terminal.
    using _gate = await this.input.close().catch((error: unknown) => {
      throw promptFailed(error);
    });
    signal.throwIfAborted();

    const seconds = this.state.settings.current()["approvals.timeoutSeconds"];
    const request: Waiting = {
      id: this.unusedId(),
      prompt,
      expiresAtMs: Date.now() + seconds * 1000,
      over: new AbortController(),
      outcome: Promise.withResolvers(),
    };
    const expire = (): void => this.fail(request, new Refusal("prompt-timeout", `no answer within ${seconds} s`));
    const timer = setTimeout(expire, seconds * 1000);
    signal.addEventListener("abort", () => this.fail(request, signal.reason), { signal: request.over.signal });
    this.waiting.set(request.id, request);
    this.changes.emit("change");
    void this.turns.run(() => this.takeTurn(request));
    try {
      return await request.outcome.promise;
    } finally {
      clearTimeout(timer);
      await request.shown;
    }
  };

  pending(): (Prompt & { id: string; expiresAtMs: number })[] {
    this.checkCliMayAnswer();
    return [...this.waiting.values()].map(({ id, prompt, expiresAtMs }) => ({ id, ...prompt, expiresAtMs }));
  }

  /** An answer from the CLI. One that is refused leaves the request waiting. */
  answer(id: string, answer: Answer, answerer: Answerer): Promise<ListedGrant | undefined> {
    this.checkCliMayAnswer();
    const request = this.waiting.get(id);
    if (request) return this.accept(request, answer, answerer);
    const why = "It may have been answered, withdrawn or timed out";
    throw new Failure("not_found", `No request "${id}" is waiting. ${why}. See "openclaw-mac approvals pending".`);
  }

  private accept(request: Waiting, answer: Answer, answerer: Answerer): Promise<ListedGrant | undefined> {
    offerTaken(request.prompt, answer);
    this.end(request);
    const applied = applyAnswer(this.state, request.prompt, answer, answerer);
    applied.then(() => request.outcome.resolve(answer.decision), request.outcome.reject);
    return applied;
  }

  private fail(request: Waiting, reason: unknown): void {
    if (request.over.signal.aborted) return;
    this.end(request);
    request.outcome.reject(reason);
  }

  private end({ id, over }: Waiting): void {
    this.waiting.delete(id);
    over.abort();
    this.changes.emit("change");
  }

  private async takeTurn(request: Waiting): Promise<void> {
    const { signal } = request.over;
    if (signal.aborted) return;
    const prompters = this.prompters.filter((prompter) => prompter.available());
    if (prompters.length === 0) return this.leaveToCli(request, nobodyToAsk());

    let answeredHere = false;
    const prompts = prompters.map(async (prompter) => {
      const answer = await prompter.ask(request.prompt, signal);
      if (signal.aborted) return;
      answeredHere = true;
      await this.accept(request, answer, { origin: "app", by: prompter.name });
    });
    request.shown = Promise.allSettled(prompts).then((results) => {
      if (signal.aborted) return;
      const failure = promptFailed(...results.map((result) => result.status === "rejected" && result.reason));
      log.warn(`A prompt failed: ${failure.detail}`);
      this.leaveToCli(request, failure);
    });
    await request.shown;
    if (prompters.length > 1 || (signal.aborted && !answeredHere)) await Bun.sleep(SETTLE_MS);
  }

  private leaveToCli(request: Waiting, why: Refusal): void {
    if (this.cliMayAnswer()) request.unshown = why;
    else this.fail(request, why);
  }

  private followSettings(): void {
    for (const request of this.waiting.values()) if (request.unshown) this.leaveToCli(request, request.unshown);
    this.changes.emit("settings");
    this.changes.emit("change");
  }

  private cliMayAnswer(): boolean {
    try {
      return this.state.settings.current()["approvals.terminal"];
    } catch {
      // Every request is refused with the reason while the settings are broken.
      return false;
    }
  }

  private checkCliMayAnswer(): void {
    if (this.state.settings.current()["approvals.terminal"]) return;
    const fix = "openclaw-mac settings set approvals.terminal true";
    throw new Failure("approvals_off", `Approvals from a terminal are off. Turn them on with "${fix}".`);
  }

  /** Random, so that an id from before a restart does not answer another request. */
  private unusedId(): string {
    const id = crypto.randomUUID().slice(0, 6);
    return this.waiting.has(id) ? this.unusedId() : id;
  }
}

function promptFailed(...causes: unknown[]): Refusal {
  return new Refusal("prompt-failed", causes.map(messageOf).join("; "));
}

function nobodyToAsk(): Refusal {
  const why = "the app has no terminal or desktop, and approvals.terminal is off";
  return new Refusal("approval-required", `there is nobody to ask: ${why}`);
}
