import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Refusal } from "../policy/refusal.ts";
import type { Source } from "./audit/record.ts";
import { FileWatcher } from "./files/watcher.ts";
import { Marker } from "./marker.ts";
import type { State } from "./state.ts";

type Store = Pick<State, "profile" | "audit">;

/** Stores a pause or lifts it, for every process of the profile. Tells whether that changed anything, and records it if so. */
export function storePause({ profile, audit }: Store, active: boolean, source: Source): boolean {
  const changed = new Marker(profile, "paused").set(active);
  if (changed) audit.record({ kind: "policy", ...source, command: "pause", after: active ? "on" : "off" });
  return changed;
}

/** While the owner has paused it, a process runs and asks nothing for an agent, and what was under way is ended. */
export class Pause implements Disposable {
  private readonly listeners: (() => void)[] = [];
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly marker: Marker | undefined;
  private readonly watcher = new FileWatcher(
    () => this.follow(),
    () => this.follow(),
  );
  private controller = new AbortController();
  private lastStored = false;

  /** Without a store, it is this process's alone. */
  constructor(private readonly store?: Store) {
    this.marker = store && new Marker(store.profile, "paused");
    if (this.marker) this.watcher.add(this.marker.path);
    this.follow();
  }

  get active(): boolean {
    return this.controller.signal.aborted;
  }

  /** A pause holds here even if it cannot be stored. One that cannot be lifted from the store stays. */
  set(active: boolean): void {
    if (active) this.apply(true);
    try {
      if (this.store) storePause(this.store, active, { origin: "app" });
      this.lastStored = active;
      this.apply(active);
    } catch (error) {
      log.error(`The pause ${active ? "will not outlast a restart" : "stays"}. ${messageOf(error)}`);
    }
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Throws while paused. Otherwise gives a signal that a pause aborts too. */
  readonly guard = (signal: AbortSignal): AbortSignal => {
    this.follow();
    this.controller.signal.throwIfAborted();
    return AbortSignal.any([signal, this.controller.signal]);
  };

  /** For guarded work whose end `settled` waits for. */
  async track<T>(work: Promise<T>): Promise<T> {
    this.underWay.add(work);
    try {
      return await work;
    } finally {
      this.underWay.delete(work);
    }
  }

  /** Follows the store now. If that means a pause, resolves once what was under way has ended. */
  async settled(): Promise<void> {
    this.follow();
    if (this.active) await Promise.allSettled(this.underWay);
  }

  [Symbol.dispose](): void {
    this.watcher.close();
  }

  private follow(): void {
    const stored = this.marker?.isSet() ?? this.lastStored;
    if (stored === this.lastStored) return;
    this.lastStored = stored;
    this.apply(stored);
  }

  private apply(active: boolean): void {
    if (active === this.active) return;
    if (active) this.controller.abort(new Refusal("paused", 'paused until "openclaw-mac resume"'));
    else this.controller = new AbortController();
    log.info(active ? "Paused." : "Resumed.");
    for (const listener of this.listeners) listener();
  }
}
