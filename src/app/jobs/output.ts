import { EventEmitter, once } from "node:events";
import type { OutputStream } from "../../process/run.ts";

/** How far a follower may fall behind before it misses output. */
const MAX_KEPT_BYTES = 1024 * 1024;
const MAX_KEPT_CHUNKS = 4096;
/** How much of the past a new follower gets. */
const TAIL_BYTES = 64 * 1024;

interface Chunk {
  stream: OutputStream;
  bytes: Uint8Array<ArrayBuffer>;
  /** Counted from the start of the job, over both streams. */
  offset: number;
}

/** A job's latest output. A follower holds only a position in it, so that none can slow the job or make us keep more. */
export class RecentOutput {
  private readonly chunks: Chunk[] = [];
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private total = 0;
  private closed = false;
  private followers = 0;

  add(stream: OutputStream, bytes: Uint8Array): void {
    this.chunks.push({ stream, bytes: new Uint8Array(bytes), offset: this.total });
    this.total += bytes.length;
    const kept = this.followers > 0 ? MAX_KEPT_BYTES : TAIL_BYTES;
    // Freed at once, since a flood outruns the garbage collector by 50 MB.
    while (this.chunks.length > MAX_KEPT_CHUNKS || this.total - (this.chunks[1]?.offset ?? this.total) > kept)
      this.chunks.shift()?.bytes.buffer.transfer(0);
    this.changes.emit("change");
  }

  close(): void {
    this.closed = true;
    this.changes.emit("change");
  }

  async *follow(signal: AbortSignal): AsyncGenerator<Omit<Chunk, "offset"> & { skipped: number }> {
    this.followers++;
    using _following = { [Symbol.dispose]: () => this.followers-- };
    const start = Math.max(0, this.total - TAIL_BYTES);
    for (let position = 0; position < this.total || !this.closed; ) {
      signal.throwIfAborted();
      const wanted = Math.max(position, start);
      const chunk = this.chunks.find(({ offset, bytes }) => offset + bytes.length > wanted);
      if (!chunk) {
        await once(this.changes, "change", { signal }).catch(() => signal.throwIfAborted());
        continue;
      }
      const from = Math.max(wanted, chunk.offset);
      const skipped = from - position;
      position = chunk.offset + chunk.bytes.length;
      yield { stream: chunk.stream, bytes: chunk.bytes.slice(from - chunk.offset), skipped };
    }
  }
}
