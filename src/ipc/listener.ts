import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { ownUid, type PeerCredentials, peerCredentials } from "../ffi/libc.ts";
import { settlesWithin } from "../process/timer.ts";
import { Turn } from "../process/turn.ts";
import { Connection } from "./connection.ts";
import type { Claim } from "./keeper.ts";
import { acquireLease } from "./lease.ts";
import { bindSocketFile, checkSocketPathLength, type SocketFile } from "./socket-file.ts";
import { type Framing, fdOf, LINE_FEED } from "./wire.ts";

export const DEFAULT_LIMITS = {
  /** The whole time to deliver a request, and again to collect a reply. */
  idleMs: 15_000,
  /** Connections whose request is incomplete, and the bytes they hold. Beyond either, the oldest is told "busy". */
  maxWaiting: 256,
  maxWaitingBytes: 16 * 1024 * 1024,
  /** Requests in progress, and the size of their uncollected replies. Beyond either, a new one is told "busy". */
  maxServing: 256,
  maxUnreadBytes: 32 * 1024 * 1024,
  /** How long `stop` waits for handlers and their last replies. */
  drainMs: 3000,
};

export type Limits = typeof DEFAULT_LIMITS;
export type Refusal = "foreign-user" | "not-admitted" | "too-large" | "not-utf8" | "idle" | "busy";

export interface Peer extends PeerCredentials {
  /** Valid only until the call's signal aborts or its handler returns. */
  fd: number;
}

/** Throws to turn a peer away. It cannot be async: the kernel describes a peer only while it is connected. */
export type Admit = (peer: Peer) => undefined;

export interface Call {
  peer: Peer;
  /** Its reason is a Failure: "cancelled" when the caller has gone, "stopping" when we stop. */
  signal: AbortSignal;
  /** Writes a line ahead of the reply, at the caller's pace. Rejects with the signal's reason if the caller goes. */
  send(line: string): Promise<void>;
  /** To be awaited before a long reply is built. */
  takeTurn(): Promise<void>;
}

export interface ListenOptions {
  path: string;
  /** By default `<path>.lifecycle.lock`, the name that upstream's app locks. */
  lockPath?: string;
  /** Includes the line feed. */
  maxRequestBytes: number;
  framing?: Framing;
  limits?: Partial<Limits>;
  /** How a full close after a half-close is noticed. macOS needs "both"; "probe" ignores the event, to test that elsewhere. */
  hangUp?: "event" | "probe" | "both";
  /** Runs with the lease held, before the socket exists. */
  onLease?(): void;
  /** Runs on every connection of our own user, before its request is read. */
  admit?: Admit;
  /** A short reply for a connection that is not served, or undefined to close in silence. `cause` is what `admit` threw. */
  refusal(reason: Refusal, cause?: unknown): string | undefined;
  serve(request: string, call: Call): Promise<string | undefined>;
}

export interface Listener {
  /** Stops accepting, cancels every request, waits for their last replies, and then releases the lease. */
  stop(): Promise<void>;
}

/** Serves one request a connection on a private Unix socket, to our own user only. */
export function listen(options: ListenOptions): Listener & Claim {
  checkSocketPathLength(options.path);
  const lease = acquireLease(options.lockPath ?? `${options.path}.lifecycle.lock`);
  const switchboard = new Switchboard(options);
  const bind = (): SocketFile => {
    options.onLease?.();
    return bindSocketFile(options.path, switchboard.handlers);
  };
  let file: SocketFile;
  try {
    file = bind();
  } catch (error) {
    lease.release();
    throw error;
  }

  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    try {
      file.unbind();
    } catch (error) {
      log.warn(`Cannot remove ${options.path}: ${messageOf(error)}`);
    }
    await switchboard.drain();
    lease.release();
  };
  const restore = (): boolean => {
    if (stopped) return false;
    const leaseRestored = lease.restore();
    if (file.isInPlace()) return leaseRestored;
    const old = file;
    file = bind();
    old.unbind();
    return true;
  };
  return { stop: () => (stopped ??= stop()), paths: () => [options.path, ...lease.paths()], restore };
}

/** Takes each connection from waiting to serving, within the limits. */
class Switchboard {
  readonly #options: ListenOptions;
  readonly #limits: Limits;
  readonly #hangUp: NonNullable<ListenOptions["hangUp"]>;
  /** Oldest first. */
  readonly #waiting = new Map<Connection, Peer>();
  readonly #serving = new Map<Connection, Promise<void>>();
  /** Told why, and left open while their request is discarded: a client whose write fails never reads the reason. */
  readonly #notAdmitted = new WeakSet<Connection>();
  #waitingBytes = 0;
  #unreadBytes = 0;

  constructor(options: ListenOptions) {
    this.#options = options;
    this.#limits = { ...DEFAULT_LIMITS, ...options.limits };
    this.#hangUp = options.hangUp ?? (process.platform === "darwin" ? "both" : "event");
  }

  readonly handlers: Bun.SocketHandler<Connection> = {
    open: (socket) => {
      socket.data = new Connection(socket, this.#options.framing ?? "line");
      this.#admit(socket.data, fdOf(socket));
    },
    data: (socket, chunk) => this.#receive(socket.data, chunk),
    drain: (socket) => socket.data.outbox.flush(),
    end: (socket) => this.#halfClosed(socket.data),
    close: (socket) => {
      if (this.#hangUp !== "probe" || !this.#serving.has(socket.data)) this.#drop(socket.data);
    },
    error: (socket, error) => {
      log.warn(`Dropped a connection to ${this.#options.path}: ${messageOf(error)}`);
      this.#drop(socket.data);
    },
  };

  async drain(): Promise<void> {
    for (const connection of this.#waiting.keys()) this.#refuse(connection, "busy");
    const reason = new Failure("stopping", "The app is stopping, so the request was cancelled.");
    for (const connection of this.#serving.keys()) connection.abort(reason);
    await settlesWithin(Promise.all(this.#serving.values()), this.#limits.drainMs);
    for (const connection of this.#serving.keys()) connection.close();
  }

  #admit(connection: Connection, fd: number): void {
    const credentials = peerCredentials(fd);
    if (credentials?.uid !== ownUid()) {
      this.#refuse(connection, "foreign-user");
      return;
    }
    const peer = { ...credentials, fd };
    try {
      this.#options.admit?.(peer);
    } catch (error) {
      this.#tell(connection, "not-admitted", error);
      this.#notAdmitted.add(connection);
    }
    this.#waiting.set(connection, peer);
    connection.setDeadline(this.#limits.idleMs, () => this.#refuse(connection, "idle"));
    this.#makeRoom();
  }

  /** Turning away the oldest, not the newest, means that idle connections cannot lock out a prompt client. */
  #makeRoom(): void {
    const maxBytes = Math.max(this.#limits.maxWaitingBytes, this.#options.maxRequestBytes);
    for (const oldest of this.#waiting.keys()) {
      if (this.#waiting.size <= this.#limits.maxWaiting && this.#waitingBytes <= maxBytes) return;
      this.#refuse(oldest, "busy");
    }
  }

  #receive(connection: Connection, chunk: Buffer): void {
    // Input after the request is discarded: pausing the socket would hide its close.
    if (!this.#waiting.has(connection)) return;
    const lineEnd = this.#options.framing === "eof" ? -1 : chunk.indexOf(LINE_FEED);
    if (this.#notAdmitted.has(connection)) {
      if (lineEnd >= 0) this.#drop(connection);
      return;
    }
    const part = lineEnd < 0 ? chunk : chunk.subarray(0, lineEnd);
    if (connection.request.length + part.length + (lineEnd < 0 ? 0 : 1) > this.#options.maxRequestBytes) {
      this.#refuse(connection, "too-large");
      return;
    }
    connection.request.add(part);
    this.#waitingBytes += part.length;
    if (lineEnd < 0) this.#makeRoom();
    else this.#dispatch(connection);
  }

  #halfClosed(connection: Connection): void {
    if (connection.request.length > 0) this.#dispatch(connection);
    if (!this.#serving.has(connection)) this.#drop(connection);
    else if (this.#hangUp !== "event") connection.probeForHangUp();
  }

  #dispatch(connection: Connection): void {
    const peer = this.#waiting.get(connection);
    if (!peer) return;
    if (this.#serving.size >= this.#limits.maxServing || this.#unreadBytes > this.#limits.maxUnreadBytes) {
      this.#refuse(connection, "busy");
      return;
    }
    if (!connection.request.isUtf8()) {
      this.#refuse(connection, "not-utf8", new Error("The request is not valid UTF-8."));
      return;
    }
    this.#leaveWaiting(connection);
    const served = this.#serve(connection, peer)
      .catch((error: unknown) => {
        if (error !== connection.signal.reason) log.error(`A request on ${this.#options.path}: ${messageOf(error)}`);
      })
      .finally(() => {
        connection.close();
        this.#serving.delete(connection);
      });
    this.#serving.set(connection, served);
  }

  async #serve(connection: Connection, peer: Peer): Promise<void> {
    const { signal } = connection;
    let streamed = false;
    const send = async (line: string): Promise<void> => {
      streamed = true;
      if (!(await connection.write(line))) throw signal.reason ?? new Failure("cancelled", "The request has ended.");
    };
    using turn = new Turn();
    const reply = await this.#options.serve(connection.request.takeText(), { peer, signal, send, takeTurn: turn.take });
    if (reply === undefined) return;
    // A stream goes at its reader's pace to the end: a person may be paging through it.
    if (!streamed) connection.setDeadline(this.#limits.idleMs, () => connection.close());
    const size = Buffer.byteLength(reply);
    this.#unreadBytes += size;
    await connection.write(reply);
    this.#unreadBytes -= size;
  }

  #refuse(connection: Connection, reason: Refusal, cause?: unknown): void {
    if (!this.#notAdmitted.has(connection)) this.#tell(connection, reason, cause);
    this.#drop(connection);
  }

  #tell(connection: Connection, reason: Refusal, cause?: unknown): void {
    // Nothing was written before, so a short reply goes out at once.
    const reply = this.#options.refusal(reason, cause);
    if (reply !== undefined) void connection.write(reply);
  }

  #drop(connection: Connection): void {
    this.#leaveWaiting(connection);
    connection.request.clear();
    connection.cancel();
  }

  #leaveWaiting(connection: Connection): void {
    if (!this.#waiting.delete(connection)) return;
    this.#waitingBytes -= connection.request.length;
    connection.clearDeadline();
  }
}
