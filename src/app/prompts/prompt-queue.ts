import { messageOf } from "../../base/failure.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Decision } from "../../policy/request.ts";

/** After a prompt is withdrawn, an answer that was on its way must not land on the next one. */
const SETTLE_MS = 750;

/** One way of reaching the owner. */
export interface Prompter {
  available(): boolean;
  /** Shows one prompt until it is answered or the signal aborts. Rejects if it could not be shown or ended unanswered. */
  ask(prompt: Prompt, signal: AbortSignal): Promise<Decision>;
}

/** Shows prompts one at a time, first come first served. */
export class PromptQueue {
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly prompters: readonly Prompter[],
    private readonly timeoutSeconds: () => number,
  ) {}

  /** The time limit includes the wait for earlier prompts. */
  readonly ask = async (prompt: Prompt, requestSignal: AbortSignal): Promise<Decision> => {
    requestSignal.throwIfAborted();
    const prompter = this.prompters.find((candidate) => candidate.available());
    if (!prompter) throw new Refusal("approval-required", "there is nobody to ask: the app has no terminal or desktop");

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
      await prompter
        .ask(prompt, signal)
        .then(resolve, (error) => reject(new Refusal("prompt-failed", messageOf(error))));
      if (signal.aborted) await new Promise((done) => setTimeout(done, SETTLE_MS));
    });
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
    }
  };
}
