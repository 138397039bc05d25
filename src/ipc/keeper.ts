import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { DirectoryWatch } from "../base/watch.ts";

/** Lets `rm -r`, or two renames in a row, finish first. */
const SETTLE_MS = 100;
/** Long enough for a second copy that got only some of the leases to give them up. */
const RETRY_MS = 500;

/** Files by which others find this process, or learn that it runs. */
export interface Claim {
  paths(): string[];
  /** Makes again whatever was removed or replaced, and tells whether anything was. */
  restore(): boolean | Promise<boolean>;
}

/**
 * Restores claims whenever their files or directories change. Give them in the order in which a starting copy takes
 * them, so that two copies cannot each win a part.
 */
export class Keeper implements Disposable {
  readonly #claims: readonly Claim[];
  readonly #home: string | undefined;
  readonly #lost = new AbortController();
  #watchers: DirectoryWatch[] = [];
  #timer: Timer | undefined;
  #checked: Promise<void> = Promise.resolve();
  #failedLastTime = false;
  #closed = false;

  /** If `home` goes too, it is not made again, and the claims are lost. */
  constructor(claims: readonly Claim[], home: string) {
    this.#home = existsSync(home) ? home : undefined;
    this.#claims = claims;
    this.#checkAfter(0);
  }

  /** Aborts with the cause when a claim cannot be restored: "lease_held" if another copy has taken over. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  [Symbol.dispose](): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    this.#unwatch();
  }

  #checkAfter(delayMs: number): void {
    if (this.#closed) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#checked = this.#checked.then(() => this.#check());
    }, delayMs);
  }

  async #check(): Promise<void> {
    if (this.#closed) return;
    this.#watch();
    try {
      if (this.#home && !existsSync(this.#home))
        throw new Failure("not_found", `The home directory ${this.#home} has gone.`);
      let restored = false;
      for (const claim of this.#claims) if (!this.#closed && (await claim.restore())) restored = true;
      this.#failedLastTime = false;
      if (!restored) return;
      log.warn("A socket, lock or token file was removed or replaced, and has been made again.");
      // A directory that we have just made is not watched yet.
      this.#checkAfter(0);
    } catch (error) {
      if (this.#failedLastTime) return this.#lost.abort(error);
      this.#failedLastTime = true;
      this.#unwatch();
      this.#checkAfter(RETRY_MS);
    }
  }

  #watch(): void {
    this.#unwatch();
    // A directory's parent is what reports that it was renamed.
    const entries = this.#claims.flatMap((claim) => claim.paths()).flatMap((path) => [path, dirname(path)]);
    for (const [directory, paths] of Map.groupBy(entries, dirname)) {
      try {
        const watch = new DirectoryWatch(directory, () => this.#checkAfter(SETTLE_MS));
        this.#watchers.push(watch);
        for (const path of paths) watch.add(basename(path));
      } catch (error) {
        if (existsSync(directory)) log.warn(`Cannot watch ${directory} for removed sockets: ${messageOf(error)}`);
      }
    }
  }

  #unwatch(): void {
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }
}
