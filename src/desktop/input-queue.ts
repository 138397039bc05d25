import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Queue } from "../base/queue.ts";
import type { Input } from "./desktop.ts";
import { type Control, HeldInput, type Step } from "./held-input.ts";

const MAX_WAITING = 256;
const IDLE_RELEASE_MS = 120_000;

/** What an action may do during its turn. */
export interface Hands {
  /** Aborts when the action must stop. An action that waits for anything must heed it. */
  readonly signal: AbortSignal;
  /** Throws once the turn is aborted or over. */
  post(step: Step): Promise<void>;
  holds(control: Control): boolean;
  /** Leaves down what is down at this moment, for the owner's next actions. The turn's end releases anything else. */
  keep(): void;
}

export interface Turn {
  signal: AbortSignal;
  /** Whose action it is. While one owner keeps a button down, the others are refused with "input_busy". */
  owner: string;
}

/** The app's one queue for synthetic input, and for whatever else moves the focus: raising, launching and quitting. */
export class InputQueue {
  private readonly held: HeldInput;
  private readonly turns = new Map<AbortController, string>();
  private readonly gates = new Set<Failure>();
  private readonly queue = new Queue();
  private holder: string | undefined;
  private idleTimer: Timer | undefined;

  constructor(
    input: Input | undefined,
    private readonly idleReleaseMs = IDLE_RELEASE_MS,
  ) {
    const missing = (): Promise<never> => Promise.reject(new Failure("no_input", "This desktop takes no input."));
    this.held = new HeldInput(input ?? { post: missing, cursor: missing });
  }

  /** Runs `action` after those before it. Throws "input_closed" while a gate is shut. */
  async run<T>({ signal, owner }: Turn, action: (hands: Hands) => Promise<T>): Promise<T> {
    for (const refusal of this.gates) throw refusal;
    if (this.turns.size >= MAX_WAITING) {
      throw new Failure(
        "input_busy",
        `${MAX_WAITING} input actions are already waiting. Try again when they are done.`,
      );
    }
    const turn = new AbortController();
    this.turns.set(turn, owner);
    try {
      return await this.queue.run(() => this.perform(owner, AbortSignal.any([signal, turn.signal]), action));
    } finally {
      this.turns.delete(turn);
      turn.abort(new Failure("input_released", "The action's turn is over."));
    }
  }

  /** Fails the running and queued actions of the owners that match with `reason`, and releases what they hold. */
  release(reason: Error, matches: (owner: string) => boolean = () => true): Promise<void> {
    for (const [turn, owner] of this.turns) if (matches(owner)) turn.abort(reason);
    return this.queue.run(async () => {
      if (this.holder === undefined || matches(this.holder)) await this.held.release();
    });
  }

  /**
   * Shuts a gate, for an approval prompt. Resolves when no synthetic event can still arrive; all input is refused
   * until every gate is disposed. Rejects, with the gate open again, if something held could not be released.
   */
  async close(
    why = "An approval prompt is open on that computer. Try again once it is answered.",
  ): Promise<Disposable> {
    const refusal = new Failure("input_closed", why);
    const reopen = (): void => void this.gates.delete(refusal);
    this.gates.add(refusal);
    await this.release(refusal).catch((error: unknown) => {
      reopen();
      throw error;
    });
    return { [Symbol.dispose]: reopen };
  }

  /** For good, before the desktop closes. */
  async stop(): Promise<void> {
    await this.close("The app is stopping.").catch(warnStillHeld);
    clearTimeout(this.idleTimer);
  }

  private async perform<T>(owner: string, signal: AbortSignal, action: (hands: Hands) => Promise<T>): Promise<T> {
    const { held } = this;
    if (this.holder !== owner && held.controls.length > 0) {
      signal.throwIfAborted();
      if (this.holder !== undefined) {
        throw new Failure("input_busy", "Another client is holding a mouse button down. Try again once it lets go.");
      }
      await held.release();
    }
    let kept = held.controls;
    const post = async (step: Step): Promise<void> => {
      signal.throwIfAborted();
      await held.post(step).catch((error: unknown) => {
        kept = [];
        throw error;
      });
    };
    const keep = (): void => {
      kept = held.controls;
    };
    clearTimeout(this.idleTimer);
    try {
      signal.throwIfAborted();
      return await action({ signal, post, keep, holds: (control) => held.has(control) });
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      if (signal.aborted) kept = [];
      await held.release(kept).catch(warnStillHeld);
      // What a failed release left down has no holder, and is tried again before the next action.
      this.holder = held.controls.some((control) => kept.includes(control)) ? owner : undefined;
      if (held.controls.length > 0) this.idleTimer = setTimeout(this.onIdle, this.idleReleaseMs).unref();
    }
  }

  private readonly onIdle = (): void => {
    this.queue.run(() => this.held.release()).catch(warnStillHeld);
  };
}

export function warnStillHeld(error: unknown): void {
  log.warn(`Could not release a held key or button: ${messageOf(error)}`);
}
