import { Failure } from "../base/failure.ts";
import { watchForHangUp } from "./hang-up.ts";
import { encodeFrame, FrameBuffer, type Framing, fdOf, Outbox } from "./wire.ts";

/** The listener's end of one connection: its buffers, its one deadline and its abort signal. */
export class Connection {
  readonly request = new FrameBuffer();
  readonly outbox: Outbox;
  readonly #socket: Bun.Socket<unknown>;
  readonly #framing: Framing;
  readonly #aborter = new AbortController();
  #deadline: Timer | undefined;
  #endWatch: (() => void) | undefined;
  #closed = false;

  constructor(socket: Bun.Socket<unknown>, framing: Framing) {
    this.#socket = socket;
    this.#framing = framing;
    this.outbox = new Outbox(socket);
  }

  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  /** Resolves when the kernel has the message (true) or the connection has closed (false). */
  write(message: string): Promise<boolean> {
    return this.outbox.write(encodeFrame(message, this.#framing));
  }

  setDeadline(delayMs: number, onPassed: () => void): void {
    this.clearDeadline();
    if (!this.#closed) this.#deadline = setTimeout(onPassed, delayMs);
  }

  clearDeadline(): void {
    clearTimeout(this.#deadline);
  }

  probeForHangUp(): void {
    if (!this.#closed) this.#endWatch ??= watchForHangUp(fdOf(this.#socket), () => this.cancel());
  }

  /** Tells the handler to give up, and stays open for its last reply. */
  abort(reason: Failure): void {
    this.#aborter.abort(reason);
  }

  /** The caller has gone. */
  cancel(): void {
    if (this.#closed) return;
    this.close();
    this.abort(new Failure("cancelled", "The caller closed the connection, so the request was cancelled."));
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.clearDeadline();
    this.#endWatch?.();
    this.outbox.close();
    this.#socket.close();
  }
}
