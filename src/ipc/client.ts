import { lstatSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { ownUid, peerCredentials } from "../ffi/libc.ts";
import { startTimer } from "../process/timer.ts";
import { LONG_BYTES } from "../process/turn.ts";
import { isLeaseHeld } from "./lease.ts";
import { checkSocketPathLength } from "./socket-file.ts";
import { encodeFrame, FrameBuffer, type Framing, fdOf, LINE_FEED, Outbox } from "./wire.ts";

/** The kernel refuses a connection at once while the server's queue is full, which a burst of callers can cause. */
const FULL_QUEUE_PATIENCE_MS = 5000;
const FULL_QUEUE_RETRY_MS = 5;

/** Of the app's sockets, and of a bridge's. */
const LEASE_ENDINGS = [".lifecycle.lock", ".lock"];

/**
 * Whether a failed connection means that the server lives, and has no room. Linux says so. macOS says the same as for
 * a socket that a dead server has left, so only the server's lease tells the two apart.
 */
export function isQueueFull(path: string, error: unknown): boolean {
  const code = codeOf(error);
  return code === "EAGAIN" || (code === "ECONNREFUSED" && LEASE_ENDINGS.some((end) => isLeaseHeld(path + end)));
}

/** Whether `exchange` found the server running, and could not reach it all the same. */
export function foundServerBusy(error: unknown): boolean {
  return error instanceof Error && codeOf(error.cause) === "busy";
}

export interface ExchangeOptions {
  path: string;
  /** A function is called once the server is known to be ours. */
  request: string | (() => string);
  /** The limit for each line, including its line feed. */
  maxReplyBytes: number;
  /** For the whole exchange. Absent means no limit. */
  timeoutMs?: number;
  signal?: AbortSignal;
  framing?: Framing;
  /** Sees each line in turn: true consumes it, false makes it the reply. Reading waits for it. */
  onLine?(line: string): boolean | Promise<boolean>;
  /** Awaited before more of a long line is read. */
  takeTurn?(): Promise<void>;
}

/**
 * Sends one request, once, and returns the reply. Only "unreachable" promises that nothing was sent; after
 * "reply_lost", "deadline_passed" or "reply_too_large" the server may have acted. Leaving cancels the request.
 */
export async function exchange(options: ExchangeOptions): Promise<string> {
  const { path, request, timeoutMs, signal, framing = "line" } = options;
  signal?.throwIfAborted();
  checkSocketFile(path);

  const interrupted = Promise.withResolvers<never>();
  const onAbort = (): void => interrupted.reject(signal?.reason);
  const onDeadline = (): void =>
    interrupted.reject(new Failure("deadline_passed", `No reply came from ${path} in ${timeoutMs} ms. ${UNCERTAIN}`));
  signal?.addEventListener("abort", onAbort);
  const cancelDeadline = timeoutMs === undefined ? undefined : startTimer(timeoutMs, onDeadline);

  const link = new Link();
  try {
    await Promise.race([interrupted.promise, link.connect(path)]);
    link.sendAndHalfClose(encodeFrame(typeof request === "string" ? request : request(), framing));
    return await Promise.race([interrupted.promise, readReply(link, options)]);
  } finally {
    cancelDeadline?.();
    signal?.removeEventListener("abort", onAbort);
    link.close();
  }
}

const UNCERTAIN = "The request may have taken effect: check before you repeat it.";

function checkSocketFile(path: string): void {
  checkSocketPathLength(path);
  try {
    const file = lstatSync(path);
    if (!file.isSocket()) throw new Error("it is not a socket");
    if (file.uid !== ownUid()) throw new Error("it belongs to another user");
    if ((file.mode & 0o777) !== 0o600) throw new Error("its mode is not 0600");
  } catch (error) {
    throw unreachable(path, error);
  }
}

function unreachable(path: string, cause: unknown): Failure {
  const isAbsent = codeOf(cause) === "ENOENT" || codeOf(cause) === "ECONNREFUSED";
  const message = isAbsent
    ? `Nothing is listening on ${path}. Start the app, then try again.`
    : `Cannot use ${path}: ${messageOf(cause)}. Restart the app, then try again.`;
  return new Failure("unreachable", message, { cause });
}

async function readReply(
  link: Link,
  { path, maxReplyBytes, framing, onLine, takeTurn }: ExchangeOptions,
): Promise<string> {
  const frame = new FrameBuffer();
  for (let chunk = await link.read(); chunk; chunk = await link.read()) {
    if (frame.length > LONG_BYTES) await takeTurn?.();
    while (chunk.length > 0 && !link.abandoned) {
      const lineEnd = framing === "eof" ? -1 : chunk.indexOf(LINE_FEED);
      const used: number = lineEnd < 0 ? chunk.length : lineEnd + 1;
      if (frame.length + used > maxReplyBytes) {
        throw new Failure("reply_too_large", `The reply from ${path} exceeds ${maxReplyBytes} bytes. ${UNCERTAIN}`);
      }
      frame.add(chunk.subarray(0, lineEnd < 0 ? used : lineEnd));
      chunk = chunk.subarray(used);
      if (lineEnd < 0) break;
      const line = frame.takeText();
      if (!(await onLine?.(line))) return line;
    }
  }
  if (framing === "eof" && frame.length > 0 && !link.abandoned) return frame.takeText();
  throw new Failure("reply_lost", `${path} closed the connection without a reply. ${UNCERTAIN}`);
}

/** A client socket that is read on demand, so that a slow reader holds the server back. */
class Link {
  abandoned = false;
  #socket: Bun.Socket | undefined;
  #outbox: Outbox | undefined;
  readonly #chunks: Buffer[] = [];
  #ended = false;
  #paused = false;
  #wake: (() => void) | undefined;

  async connect(path: string): Promise<void> {
    try {
      const deadline = performance.now() + FULL_QUEUE_PATIENCE_MS;
      while (!this.#socket && !this.abandoned) {
        this.#socket = await this.#open(path).catch(async (error: unknown) => {
          if (!isQueueFull(path, error)) throw error;
          if (performance.now() > deadline) throw new Failure("busy", "the app is not taking connections");
          await Bun.sleep(FULL_QUEUE_RETRY_MS);
          return undefined;
        });
      }
      if (!this.#socket || this.abandoned) return this.close();
      if (peerCredentials(fdOf(this.#socket))?.uid !== ownUid()) throw new Error("its server does not run as you");
    } catch (error) {
      throw unreachable(path, error);
    }
  }

  #open(path: string): Promise<Bun.Socket> {
    const onEnd = (): void => {
      this.#ended = true;
      this.#wake?.();
    };
    return Bun.connect({
      unix: path,
      allowHalfOpen: true,
      socket: {
        data: (socket, chunk) => {
          if (this.#chunks.push(chunk) > 1) {
            this.#paused = true;
            socket.pause();
          }
          this.#wake?.();
        },
        drain: () => this.#outbox?.flush(),
        end: onEnd,
        close: onEnd,
        error: onEnd,
      },
    });
  }

  sendAndHalfClose(bytes: Uint8Array): void {
    if (!this.#socket) return;
    this.#outbox = new Outbox(this.#socket);
    void this.#outbox.write(bytes).then((written) => written && this.#socket?.shutdown());
  }

  /** The next chunk, or undefined at the end. */
  async read(): Promise<Buffer | undefined> {
    if (this.#chunks.length === 0 && !this.#ended) {
      const { promise, resolve } = Promise.withResolvers<void>();
      this.#wake = resolve;
      if (this.#paused) this.#socket?.resume();
      this.#paused = false;
      await promise;
    }
    return this.#chunks.shift();
  }

  close(): void {
    this.abandoned = true;
    this.#outbox?.close();
    this.#socket?.close();
  }
}
