import { Queue } from "../base/queue.ts";
import { settlesWithin } from "./timer.ts";

/** From this size a reply takes its turn. */
export const LONG_BYTES = 256 * 1024;
/** A slow reader holds the others up for no longer than this. */
const LONGEST_TURN_MS = 2000;

const turns = new Queue();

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
