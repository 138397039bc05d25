import { closeSync } from "node:fs";
import { openPipe } from "../ffi/libc.ts";

/** Resolves once the pipe has taken the bytes, with false when nobody reads it any more. No bytes end the input. */
export type Feed = (bytes: Uint8Array) => Promise<boolean>;

/** A real pipe for a child's input. Bun's "pipe" is a socket, which a child cannot open as /dev/stdin. */
export class InputPipe implements Disposable {
  readonly readFd: number;
  readonly #writeFd: number;
  #sink: Bun.FileSink | undefined;
  #closed = false;

  constructor() {
    const { readFd, writeFd } = openPipe();
    this.readFd = readFd;
    this.#writeFd = writeFd;
  }

  /** Call once the child has the read end. */
  start(): Feed {
    const sink = Bun.file(this.#writeFd).writer();
    this.#sink = sink;
    closeSync(this.readFd);
    return async (bytes) => {
      if (bytes.length === 0) this[Symbol.dispose]();
      if (this.#closed) return false;
      try {
        await sink.write(bytes);
        await sink.flush();
        return true;
      } catch {
        return false;
      }
    };
  }

  [Symbol.dispose](): void {
    if (this.#closed) return;
    this.#closed = true;
    if (!this.#sink) closeSync(this.readFd);
    // It fails only where the reader has gone.
    Promise.try(() => this.#sink?.end()).catch(() => {});
    closeSync(this.#writeFd);
  }
}
