/** How much of a stream's start is kept, and how much of its end. */
export const KEPT_BYTES = 512 * 1024;
export const TRUNCATION_MARK = "\n... (truncated)\n";

const MAX_CONTINUATION_BYTES = 3;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The first and last bytes of a stream of any length, in constant memory. */
export class Capture implements Disposable {
  /** The head, then the tail as a ring. Grown on demand, since most commands print little. */
  #kept = new Uint8Array(0);
  #total = 0;

  get total(): number {
    return this.#total;
  }

  add(bytes: Uint8Array): void {
    this.#reserve(this.#total + bytes.length);
    for (let rest = bytes; rest.length > 0; ) {
      const position = this.#nextPosition();
      const part = rest.subarray(0, 2 * KEPT_BYTES - position);
      this.#kept.set(part, position);
      this.#total += part.length;
      rest = rest.subarray(part.length);
    }
  }

  text(): string {
    const kept = this.#kept;
    if (this.#total <= 2 * KEPT_BYTES) return decoder.decode(kept.subarray(0, this.#total));
    // In streaming mode a decoder holds back a character that was cut short.
    const head = new TextDecoder("utf-8", { ignoreBOM: true }).decode(kept.subarray(0, KEPT_BYTES), { stream: true });
    const oldest = this.#nextPosition();
    const tail = Buffer.concat([kept.subarray(oldest), kept.subarray(KEPT_BYTES, oldest)]);
    let start = 0;
    while (start < MAX_CONTINUATION_BYTES && (tail.readUInt8(start) & 0xc0) === 0x80) start++;
    return head + TRUNCATION_MARK + decoder.decode(tail.subarray(start));
  }

  [Symbol.dispose](): void {
    this.#resize(0);
  }

  #nextPosition(): number {
    return this.#total < KEPT_BYTES ? this.#total : KEPT_BYTES + (this.#total % KEPT_BYTES);
  }

  #reserve(size: number): void {
    if (this.#kept.length < Math.min(size, 2 * KEPT_BYTES)) this.#resize(Math.min(2 * size, 2 * KEPT_BYTES));
  }

  /** A transfer frees the old memory now. Many loud commands at once outrun the garbage collector. */
  #resize(capacity: number): void {
    this.#kept = new Uint8Array(this.#kept.buffer.transfer(capacity));
  }
}
