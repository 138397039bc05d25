import { closeSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { openPipe, pipeState } from "../ffi/libc.ts";

/** More than a pipe and Bun's reader hold together: what comes after this much was written after the command ended. */
const MAX_BACKLOG_BYTES = 2 * 1024 * 1024;

/** A real pipe for a child's output. Bun's "pipe" is a socket, which a child cannot open as /dev/stdout. */
export class OutputPipe implements Disposable {
  readonly writeFd: number;
  readonly #readFd: number;
  #reader: Pick<ReadableStreamDefaultReader, "cancel"> | undefined;
  #pumping: Promise<void> | undefined;
  #consuming: Promise<void> | undefined;
  #received = 0;
  #reachedEnd = false;

  constructor() {
    const { readFd, writeFd } = openPipe();
    this.#readFd = readFd;
    this.writeFd = writeFd;
  }

  /** Call once the child has the write end. The next chunk is read only when `consume` is done with the last. */
  start(consume: (bytes: Uint8Array) => Promise<void>): Promise<void> {
    closeSync(this.writeFd);
    this.#pumping = this.#pump(consume);
    return this.#pumping;
  }

  /** Settles when the last writer has closed the pipe and all has been consumed. */
  async ended(): Promise<void> {
    await this.#pumping;
  }

  /** Waits for all that has been written so far, but not for a background process that still holds the pipe. */
  async drain(): Promise<void> {
    const limit = this.#received + MAX_BACKLOG_BYTES;
    while (this.#reader && !this.#reachedEnd && this.#received < limit) {
      const state = pipeState(this.#readFd);
      if (state === "closed") return this.#pumping;
      if (state === "empty" && !this.#consuming) return;
      await this.#consuming;
      await nextTurn();
    }
  }

  [Symbol.dispose](): void {
    this.#reader?.cancel().catch(() => {});
    this.#reader = undefined;
    if (!this.#pumping) closeSync(this.writeFd);
    else if (!this.#reachedEnd && pipeState(this.#readFd) !== "closed") discardRest(this.#readFd);
    closeSync(this.#readFd);
  }

  async #pump(consume: (bytes: Uint8Array) => Promise<void>): Promise<void> {
    const reader = Bun.file(this.#readFd).stream().getReader();
    this.#reader = reader;
    for (let chunk = await reader.read(); !chunk.done && this.#reader; chunk = await reader.read()) {
      this.#received += chunk.value.length;
      this.#consuming = consume(chunk.value);
      await this.#consuming;
      this.#consuming = undefined;
    }
    this.#reachedEnd = true;
  }
}

/** Hands the pipe to `cat`, so that a background writer is not killed by SIGPIPE. `cat` ends with the last writer. */
function discardRest(readFd: number): void {
  try {
    Bun.spawn(["/bin/cat"], { cwd: "/", env: {}, stdio: [readFd, "ignore", "ignore"], detached: true }).unref();
  } catch (error) {
    log.warn(`A background process has lost the reader of its output: ${messageOf(error)}`);
  }
}
