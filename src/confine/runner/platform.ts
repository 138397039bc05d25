import type { Limits } from "../limits.ts";

/** How long a process of the sandbox may take over an answer that needs no waiting. */
export const PATIENCE_MS = 5000;
/** Starting a process waits for the disk, and for a busy machine. */
export const START_LIMIT_MS = 30_000;

/** The app's hold on one runner. */
export interface Channel {
  readonly input: Bun.FileSink;
  readonly output: ReadableStream<Uint8Array>;
  /** Whether the files have changed in a way that only a new runner can follow. */
  isStale?(): boolean;
  /** Ends the runner and all that it started, without its help. */
  kill(): Promise<void>;
  /** Call once, when the output is no longer read. */
  close(): Promise<void>;
}

export interface Platform {
  whyUnavailable(): string | undefined;
  /** Whether a command can keep its temporary files and sockets there. */
  canUseAsTemporary(limits: Limits, folder: string): boolean;
  /** Starts what every runner needs, if anything, and keeps it until the result is disposed of. */
  prepare?(): AsyncDisposable;
  start(limits: Limits, privateFolder: string | undefined): Promise<Channel>;
}

/** What a runner needs of its system. */
export interface Inside {
  hasBackground(): boolean;
  /** Gives it SIGTERM, and time. */
  endBackground(): Promise<void>;
  killAll(): Promise<void>;
}
