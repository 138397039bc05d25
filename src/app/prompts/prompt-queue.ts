import { messageOf } from "../../base/failure.ts";
import type { InputQueue } from "../../desktop/input-queue.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Decision } from "../../policy/request.ts";

/** After a prompt is withdrawn, an answer that was on its way must not land on the next one. */
const SETTLE_MS = 750;

/** One way of reaching the owner. */
export interface Prompter {
  available(): boolean;
  /** Shows one prompt until it is answered or the signal aborts. Rejects if it could not be shown or ended unanswered. Settles only once it is gone. */
  ask(prompt: Prompt, signal: AbortSignal): Promise<Decision>;
}

/** Shows prompts one at a time, first come first served, each in every place where the owner can be reached. */
export class PromptQueue {
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly prompters: readonly Prompter[],
    private readonly input: Pick<InputQueue, "close">,
    private readonly timeoutSeconds: () => number,
  ) {}

  canAsk(): boolean {
    return this.prompters.some((prompter) => prompter.available());
  }

  /** The time limit includes the wait for earlier prompts. */
  readonly ask = async (prompt: Prompt, requestSignal: AbortSignal): Promise<Decision> => {
    requestSignal.throwIfAborted();
    if (!this.canAsk()) throw nobodyToAsk();

    const seconds = this.timeoutSeconds();
    const expiry = new AbortController();
    const timer = setTimeout(
      () => expiry.abort(new Refusal("prompt-timeout", `no answer within ${seconds} s`)),
      seconds * 1000,
    );
    const signal = AbortSignal.any([requestSignal, expiry.signal]);
    const { promise, resolve, reject } = Promise.withResolvers<Decision>();
    signal.addEventListener("abort", () => reject(signal.reason));

    this.last = this.last.then(async () => {
      if (signal.aborted) return;
      const prompters = this.prompters.filter((prompter) => prompter.available());
      if (prompters.length === 0) return reject(nobodyToAsk());
      await this.show(prompters, prompt, signal).then(resolve, (error: unknown) => {
        const causes: unknown[] = error instanceof AggregateError ? error.errors : [error];
        reject(new Refusal("prompt-failed", causes.map(messageOf).join("; ")));
      });
      if (signal.aborted || prompters.length > 1) await new Promise((done) => setTimeout(done, SETTLE_MS));
    });
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
    }
  };

  /** The first answer wins. Synthetic input is refused throughout, so that an agent cannot give it. */
  private async show(prompters: readonly Prompter[], prompt: Prompt, request: AbortSignal): Promise<Decision> {
    using _gate = await this.input.close();
    request.throwIfAborted();
    const answered = new AbortController();
    const signal = AbortSignal.any([request, answered.signal]);
    const answers = prompters.map((prompter) => prompter.ask(prompt, signal));
    try {
      return await Promise.any(answers);
    } finally {
      answered.abort();
      await Promise.allSettled(answers);
    }
  }
}

function nobodyToAsk(): Refusal {
  return new Refusal("approval-required", "there is nobody to ask: the app has no terminal or desktop");
}
