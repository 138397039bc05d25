import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { olderLogPath } from "../base/log-file.ts";
import { FileWatcher } from "./files/watcher.ts";

const CHUNK_BYTES = 64 * 1024;

/** One file of the log. It stays open, so that it can be read to its end under any name. */
class Part {
  private position = 0;
  private unfinished = "";
  private readonly decoder = new TextDecoder();

  constructor(readonly fd: number) {}

  /** The lines that are new. Unless more is to come, a last one without its line feed counts. */
  *lines(moreToCome: boolean): Generator<string[]> {
    if (fstatSync(this.fd).size < this.position) this.position = 0;
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    for (;;) {
      const count = readSync(this.fd, chunk, 0, chunk.length, this.position);
      if (count === 0) break;
      this.position += count;
      const lines = (this.unfinished + this.decoder.decode(chunk.subarray(0, count), { stream: true })).split("\n");
      this.unfinished = lines.pop() ?? "";
      yield lines;
    }
    if (moreToCome || !this.unfinished) return;
    yield [this.unfinished];
    this.unfinished = "";
  }
}

/** Reads a log and the one before it, oldest line first. */
export class LogReader implements Disposable {
  /** By inode, oldest first. */
  private readonly parts = new Map<number, Part>();

  constructor(private readonly path: string) {}

  /** What is new since the last call. */
  *pages(moreToCome = false): Generator<string[]> {
    // The newer first: a rotation in between then shows one file twice, and hides none.
    const [newer, older] = [this.open(this.path), this.open(olderLogPath(this.path))];
    const named = [older, newer].flatMap((fd) => (fd === undefined ? [] : this.keep(fd)));
    for (const [inode, part] of this.parts) {
      yield* part.lines(moreToCome && inode === named.at(-1));
      if (named.includes(inode)) continue;
      closeSync(part.fd);
      this.parts.delete(inode);
    }
  }

  /** Yields each time that there may be more to read, and once at the start. It sleeps until the kernel reports a write. */
  async *changes(): AsyncGenerator<void> {
    let touched = Promise.withResolvers<void>();
    const wake = (): void => touched.resolve();
    const watcher = new FileWatcher(wake, wake);
    using _closing = { [Symbol.dispose]: () => watcher.close() };
    watcher.add(this.path);
    for (;;) {
      yield;
      await touched.promise;
      touched = Promise.withResolvers();
    }
  }

  [Symbol.dispose](): void {
    for (const { fd } of this.parts.values()) closeSync(fd);
  }

  private keep(fd: number): number {
    const { ino } = fstatSync(fd);
    if (this.parts.has(ino)) closeSync(fd);
    else this.parts.set(ino, new Part(fd));
    return ino;
  }

  private open(path: string): number | undefined {
    try {
      const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      if (fstatSync(fd).isFile()) return fd;
      closeSync(fd);
      throw new Error("it is not a regular file");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw new Failure("unreadable_file", `Cannot read ${path}: ${messageOf(error)}.`);
    }
  }
}
