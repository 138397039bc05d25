import { isUtf8 } from "node:buffer";

/** "line": a message ends at a line feed. "eof": it ends when its sender stops writing. */
export type Framing = "line" | "eof";

export const LINE_FEED = 0x0a;

const decoder = new TextDecoder();

export function encodeFrame(text: string, framing: Framing): Buffer {
  return Buffer.from(framing === "line" ? `${text}\n` : text);
}

/** Bun's types omit the descriptor. It is -1 once the socket has closed. */
export function fdOf(socket: Bun.Socket<unknown>): number {
  return (socket as unknown as { fd: number }).fd;
}

/** Gathers a message in linear time and space, even when it comes a byte at a time. */
export class FrameBuffer {
  #bytes = new Uint8Array(0);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  add(chunk: Uint8Array): void {
    const length = this.#length + chunk.length;
    if (length > this.#bytes.length) this.#resize(Math.max(length, 2 * this.#length));
    this.#bytes.set(chunk, this.#length);
    this.#length = length;
  }

  isUtf8(): boolean {
    return isUtf8(this.#bytes.subarray(0, this.#length));
  }

  takeText(): string {
    const text = decoder.decode(this.#bytes.subarray(0, this.#length));
    this.clear();
    return text;
  }

  clear(): void {
    this.#resize(0);
    this.#length = 0;
  }

  /** A transfer frees the old memory now. Left to the collector, a flood of dropped requests piles up. */
  #resize(capacity: number): void {
    this.#bytes = new Uint8Array(this.#bytes.buffer.transfer(capacity));
  }
}

/** Writes in order and in full. Bun's `write` takes only what the kernel has room for. */
export class Outbox {
  readonly #socket: Bun.Socket<unknown>;
  readonly #queue: { rest: Uint8Array; settle(written: boolean): void }[] = [];
  #closed = false;

  constructor(socket: Bun.Socket<unknown>) {
    this.#socket = socket;
  }

  /** True once the kernel has all of it; false if the outbox closes first. */
  write(bytes: Uint8Array): Promise<boolean> {
    return new Promise((settle) => {
      if (this.#closed) return settle(false);
      if (this.#queue.push({ rest: bytes, settle }) === 1) this.flush();
    });
  }

  /** Call on the socket's `drain` event. */
  flush(): void {
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      next.rest = next.rest.subarray(Math.max(0, this.#socket.write(next.rest)));
      if (next.rest.length > 0) return;
      this.#queue.shift()?.settle(true);
    }
  }

  close(): void {
    this.#closed = true;
    for (const { settle } of this.#queue.splice(0)) settle(false);
  }
}
