// Bounds the memory of many loud commands at once.
import { Queue } from "../base/queue.ts";
import { settlesWithin } from "./timer.ts";

/** From this size a reply takes its turn. */
export const LONG_BYTES = 256 * 1024;
/** A slow reader holds the others up for no longer than this. */
const LONGEST_TURN_MS = 2000;
const COLLECT_EVERY_BYTES = 6 * 1024 * 1024;
/** One loud command stays far below this, and pays for no collection. */
const COLLECT_ABOVE_RSS = 128 * 1024 * 1024;

const turns = new Queue();
let uncollectedBytes = 0;

/** Output is copied several times on its way in, and the more of it waits here, the longer the collector leaves those copies. */
export function collectAfterOutput(bytes: number): void {
  uncollectedBytes += bytes;
  if (uncollectedBytes < COLLECT_EVERY_BYTES) return;
  uncollectedBytes = 0;
  if (process.memoryUsage.rss() > COLLECT_ABOVE_RSS) Bun.gc(true);
}

/**
 * One request's turn to build and deliver a long reply. As text, escaped and framed, output takes up to twenty times
 * its size, so the replies go one at a time while the others wait as bytes.
 */
export class Turn implements Disposable {
  readonly #over = Promise.withResolvers<void>();
  #begun: Promise<void> | undefined;

  readonly take = (): Promise<void> => {
    this.#begun ??= new Promise((begin) => {
      void turns.run(async () => {
        begin();
        await settlesWithin(this.#over.promise, LONGEST_TURN_MS);
        // Left to itself, the collector would let the copies of several replies pile up.
        Bun.gc(true);
      });
    });
    return this.#begun;
  };

  [Symbol.dispose](): void {
    this.#over.resolve();
  }
}
