import { EventEmitter } from "node:events";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { Desktop } from "../../desktop/desktop.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { Decision } from "../../policy/request.ts";
import type { ListedGrant } from "../../state/grants/grants.ts";
import type { State } from "../../state/state.ts";
import { type Answer, type Answerer, applyAnswer, checkNote, offerTaken } from "./answer.ts";
import { OwnerCheck } from "./owner-check.ts";
import { SETTLE_MS } from "./prompt-text.ts";

/** One way of reaching the owner. */
export interface Prompter {
  /** As the audit names it. */
  readonly name: string;
  available(): boolean;
  /** Shows one prompt until it is answered or the signal aborts. Rejects if it could not be shown or ended unanswered. Settles only once it is gone. */
  ask(prompt: Prompt, closesAtMs: number, signal: AbortSignal): Promise<Answer>;
}

/** The agent's keyboard and mouse. */
export interface SyntheticInput {
  close(): Promise<Disposable>;
  usedSince(atMs: number): boolean;
}

/** For a request that outlives its prompt. Whoever asks ends it, with the signal. */
export interface Keeping {
  untilMs: number;
  onMiss(why: unknown): void;
}

export type Listed = Prompt & { id: string; expiresAtMs: number; missed: boolean };

/** One spell of asking. Synthetic input is refused throughout, so that an agent cannot answer in a window or a terminal. */
interface Round {
  closesAtMs: number;
  over: AbortController;
  gate: Disposable;
  /** Settles once its prompts are gone. */
  shown?: Promise<void>;
  /** Why no prompt shows it, so that only the CLI can still answer. */
  unshown?: Refusal;
}

interface Waiting {
  /** New with each round, so that nothing typed before the round can name it. */
  id: string;
  askedAtMs: number;
  prompt: Prompt;
  keeping: Keeping | undefined;
  /** Aborts at the first answer, or when the request ends without one. */
  over: AbortController;
  outcome: PromiseWithResolvers<Answer>;
  /** A request without one was missed. */
  round?: Round;
  /** Settles once its last round's prompts are gone. */
  gone?: Promise<void>;
}

/** The requests that wait for the owner. Prompts show them one at a time, in order; the CLI sees them all. */
export class PromptQueue {
  /** Emits "change" when a request comes, is missed or goes, and "settings" when the owner may be reached differently. */
  readonly changes = new EventEmitter().setMaxListeners(0);
  private readonly waiting = new Set<Waiting>();
  private readonly turns = new Queue();
  private readonly owner: OwnerCheck;
  readonly stop: () => void;

  constructor(
    private readonly prompters: readonly Prompter[],
    private readonly input: SyntheticInput,
    private readonly state: State,
    authenticate?: Desktop["authenticate"],
  ) {
    this.owner = new OwnerCheck(state.settings.current, authenticate);
    this.stop = state.settings.onChange(() => this.followSettings());
  }

  canAsk(): boolean {
    return this.cliMayAnswer() || this.prompters.some((prompter) => prompter.available());
  }

  /** A denial with a note is thrown as a Refusal, whose message the agent reads. */
  async ask(prompt: Prompt, signal: AbortSignal): Promise<Decision> {
    const { decision, note } = await this.answerTo(prompt, signal);
    if (note) throw new Refusal("user-denied", `The owner says: ${note}`, { tellCaller: true });
    return decision;
  }

  /** The time limit includes the wait for earlier prompts. */
  async answerTo(prompt: Prompt, signal: AbortSignal, keeping?: Keeping): Promise<Answer> {
    signal.throwIfAborted();
    const [over, outcome] = [new AbortController(), Promise.withResolvers<Answer>()];
    const request: Waiting = { id: this.unusedId(), askedAtMs: Date.now(), prompt, keeping, over, outcome };
    signal.addEventListener("abort", () => this.fail(request, signal.reason), { signal: over.signal });
    void this.openRound(request);
    try {
      return await outcome.promise;
    } finally {
      await request.gone;
    }
  }

  /** Those that were missed come last. */
  list(): Listed[] {
    const listed = [...this.waiting].map(({ id, prompt, keeping, round }) => {
      return { id, ...prompt, expiresAtMs: keeping?.untilMs ?? round?.closesAtMs ?? 0, missed: !round };
    });
    return listed.sort((a, b) => Number(a.missed) - Number(b.missed));
  }

  missed(): Listed[] {
    return this.list().filter(({ missed }) => missed);
  }

  async askAgain(id: string): Promise<void> {
    const request = this.find(id);
    if (request) await this.openRound(request);
  }

  /** An answer from the CLI. One that is refused leaves the request waiting. */
  async answer(id: string, answer: Answer, answerer: Answerer, signal: AbortSignal): Promise<ListedGrant | undefined> {
    this.checkCliMayAnswer();
    const request = this.find(id);
    if (!request) {
      const why = "It may have been answered, withdrawn or timed out";
      throw new Failure("not_found", `No request "${id}" is waiting. ${why}. See "openclaw-mac approvals pending".`);
    }
    if (request.round || !this.input.usedSince(request.askedAtMs)) {
      const confirmed = await this.confirm(request, answer, answerer, signal);
      if (confirmed) return this.accept(request, answer, confirmed);
      throw new Failure("refused", "Touch ID was cancelled or failed. The request still waits.");
    }
    await this.openRound(request);
    const why = "An agent has had the keyboard since this request was missed, so this answer does not count";
    throw new Failure("not_found", `${why}. It is asked again as ${request.id}: answer that.`);
  }

  private cliMayAnswer(): boolean {
    try {
      return this.state.settings.current()["approvals.terminal"];
    } catch {
      // Every request is refused with the reason while the settings are broken.
      return false;
    }
  }

  checkCliMayAnswer(): void {
    if (this.state.settings.current()["approvals.terminal"]) return;
    const fix = "openclaw-mac settings set approvals.terminal true";
    throw new Failure("approvals_off", `Approvals from a terminal are off. Turn them on with "${fix}".`);
  }

  private async openRound(request: Waiting): Promise<void> {
    try {
      if (!this.canAsk()) throw nobodyToAsk();
      const obstacle = this.owner.obstacle();
      if (obstacle) throw new Refusal("approval-required", obstacle);
      const seconds = this.state.settings.current()["approvals.timeoutSeconds"];
      const gate = await this.input.close().catch((error: unknown) => {
        throw promptFailed(error);
      });
      if (request.round || request.over.signal.aborted) return gate[Symbol.dispose]();

      const askedAtMs = Date.now();
      const closesAtMs = Math.min(askedAtMs + seconds * 1000, request.keeping?.untilMs ?? Infinity);
      const round: Round = { closesAtMs, over: new AbortController(), gate };
      const expire = (): void => this.miss(request, new Refusal("prompt-timeout", `no answer within ${seconds} s`));
      const timer = setTimeout(expire, seconds * 1000);
      round.over.signal.addEventListener("abort", () => clearTimeout(timer));
      this.waiting.add(Object.assign(request, { id: this.unusedId(), askedAtMs, round }));
      this.changes.emit("change");
      void this.turns.run(() => this.takeTurn(request, round));
    } catch (error) {
      this.miss(request, error);
    }
  }

  private closeRound(request: Waiting): void {
    const { round } = request;
    if (!round) return;
    request.round = undefined;
    round.over.abort();
    request.gone = Promise.resolve(round.shown).finally(() => round.gate[Symbol.dispose]());
  }

  /** Every answer passes here. Gives who answered, or nothing if Touch ID was needed and did not find the owner. */
  private async confirm(
    { prompt, over }: Waiting,
    answer: Answer,
    answerer: Answerer,
    signal: AbortSignal,
  ): Promise<Answerer | undefined> {
    checkNote(prompt, answer);
    offerTaken(prompt, answer);
    if (!this.owner.isNeededFor(answer)) return answerer;
    const isOwner = await this.owner
      .confirms(prompt, answer, AbortSignal.any([signal, over.signal]))
      .catch((error: unknown) => {
        throw over.signal.aborted ? endedMeanwhile() : error;
      });
    return isOwner ? { ...answerer, by: `${answerer.by}, with Touch ID or the password` } : undefined;
  }

  private accept(request: Waiting, answer: Answer, answerer: Answerer): Promise<ListedGrant | undefined> {
    if (request.over.signal.aborted) throw endedMeanwhile();
    this.end(request);
    const applied = applyAnswer(this.state, request.prompt, answer, answerer);
    applied.then(() => request.outcome.resolve(answer), request.outcome.reject);
    return applied;
  }

  private miss(request: Waiting, why: unknown): void {
    if (request.keeping && !request.over.signal.aborted) {
      this.closeRound(request);
      this.waiting.add(request);
      this.changes.emit("change");
      request.keeping.onMiss(why);
    } else this.fail(request, why);
  }

  private fail(request: Waiting, reason: unknown): void {
    if (request.over.signal.aborted) return;
    this.end(request);
    request.outcome.reject(reason);
  }

  private end(request: Waiting): void {
    this.waiting.delete(request);
    request.over.abort();
    this.closeRound(request);
    this.changes.emit("change");
  }

  private async takeTurn(request: Waiting, round: Round): Promise<void> {
    const { signal } = round.over;
    if (signal.aborted) return;
    const prompters = this.prompters.filter((prompter) => prompter.available());
    if (prompters.length === 0) return this.leaveToCli(request, nobodyToAsk());

    let answeredHere = false;
    const prompts = prompters.map(async (prompter) => {
      // An answer that Touch ID does not confirm brings the prompt back.
      for (;;) {
        const answer = await prompter.ask(request.prompt, round.closesAtMs, signal);
        const answerer = signal.aborted
          ? undefined
          : await this.confirm(request, answer, { origin: "app", by: prompter.name }, signal);
        if (signal.aborted) return;
        if (!answerer) continue;
        answeredHere = true;
        return void (await this.accept(request, answer, answerer));
      }
    });
    round.shown = Promise.allSettled(prompts).then((results) => {
      if (signal.aborted) return;
      const failure = promptFailed(...results.map((result) => result.status === "rejected" && result.reason));
      log.warn(`A prompt failed: ${failure.detail}`);
      this.leaveToCli(request, failure);
    });
    await round.shown;
    if (prompters.length > 1 || (signal.aborted && !answeredHere)) await Bun.sleep(SETTLE_MS);
  }

  private leaveToCli(request: Waiting, why: Refusal): void {
    if (request.round && this.cliMayAnswer()) request.round.unshown = why;
    else this.miss(request, why);
  }

  private followSettings(): void {
    for (const request of this.waiting) if (request.round?.unshown) this.leaveToCli(request, request.round.unshown);
    this.changes.emit("settings");
    this.changes.emit("change");
  }

  private find(id: string): Waiting | undefined {
    return [...this.waiting].find((request) => request.id === id);
  }

  /** Random, so that an id from before a restart does not answer another request. */
  private unusedId(): string {
    const id = crypto.randomUUID().slice(0, 6);
    return this.find(id) ? this.unusedId() : id;
  }
}

function promptFailed(...causes: unknown[]): Refusal {
  return new Refusal("prompt-failed", causes.map(messageOf).join("; "));
}

function endedMeanwhile(): Failure {
  return new Failure("not_found", "The request was answered, withdrawn or timed out meanwhile.");
}

function nobodyToAsk(): Refusal {
  const why = "the app has no terminal or desktop, and approvals.terminal is off";
  return new Refusal("approval-required", `there is nobody to ask: ${why}`);
}
