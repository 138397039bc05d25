import { Refusal } from "../policy/refusal.ts";

/** While the owner has paused the app it runs and asks nothing for an agent, and what was under way is ended. */
export class Pause {
  private readonly listeners: (() => void)[] = [];
  private controller = new AbortController();

  get active(): boolean {
    return this.controller.signal.aborted;
  }

  set(active: boolean): void {
    if (active) this.controller.abort(new Refusal("paused", "paused in the menu bar"));
    else if (this.active) this.controller = new AbortController();
    for (const listener of this.listeners) listener();
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Throws while paused. Otherwise gives a signal that a pause aborts too. */
  readonly guard = (signal: AbortSignal): AbortSignal => {
    this.controller.signal.throwIfAborted();
    return AbortSignal.any([signal, this.controller.signal]);
  };
}
