import { type Background, Session } from "./session.ts";
import { signalName } from "./signal-names.ts";
import { ensureWatchdog } from "./watchdog.ts";

/** How long a session has between SIGTERM and SIGKILL. */
const DEFAULT_GRACE_MS = 500;

type Input = Bun.Spawn.Writable;
type Output = Bun.Spawn.Readable;

export interface SpawnOptions<In extends Input, Out extends Output, Err extends Output> {
  cwd?: string;
  /** The child's whole environment. Bun's default would be the one we started with, secrets included. */
  env: Record<string, string | undefined>;
  /** Each stream is "ignore" unless given. Start reading a "pipe" at once: until then Bun buffers it without limit. */
  stdin?: In;
  stdout?: Out;
  stderr?: Err;
  argv0?: string;
  /** Ends the session, if it aborts while the leader runs. */
  signal?: AbortSignal;
  graceMs?: number;
  /** Lets the rest of the session outlive its leader. It still does not outlive us. */
  keepBackground?: boolean;
}

export interface Exit {
  exitCode: number | null;
  signal: string | null;
}

export interface Supervised<In extends Input = Input, Out extends Output = Output, Err extends Output = Output>
  extends Pick<Bun.Subprocess<In, Out, Err>, "pid" | "stdin" | "stdout" | "stderr"> {
  /** Resolves when the leader has exited. */
  exited: Promise<Exit>;
  /** Ends the whole session and waits for it. Safe to call at any time, and more than once. */
  stop(): Promise<void>;
  /** Whether something that it started is working off a pipe whose writers have all gone. */
  hasFilter(): boolean;
  /** What goes on in its session, once the leader has exited. */
  background(): Background | undefined;
}

/** Starts a child in a session of its own, which ends when we do. A launch error is thrown with its code. */
export function spawnSupervised<
  const In extends Input = "ignore",
  const Out extends Output = "ignore",
  const Err extends Output = "ignore",
>(argv: readonly string[], options: SpawnOptions<In, Out, Err>): Supervised<In, Out, Err> {
  const { signal, graceMs = DEFAULT_GRACE_MS } = options;
  signal?.throwIfAborted();
  ensureWatchdog();
  const child = Bun.spawn<In, Out, Err>([...argv], {
    cwd: options.cwd,
    env: options.env,
    argv0: options.argv0,
    stdin: options.stdin ?? ("ignore" as In),
    stdout: options.stdout ?? ("ignore" as Out),
    stderr: options.stderr ?? ("ignore" as Err),
    detached: true,
  });
  const session = new Session(child.pid);
  const stop = (): Promise<void> => session.end(graceMs);
  signal?.addEventListener("abort", stop);

  const exited = child.exited.then((): Exit => {
    signal?.removeEventListener("abort", stop);
    session.leaderExited();
    if (!options.keepBackground) void stop();
    return { exitCode: child.exitCode, signal: child.signalCode === null ? null : signalName(child.signalCode) };
  });
  const { pid, stdin, stdout, stderr } = child;
  return {
    pid,
    stdin,
    stdout,
    stderr,
    exited,
    stop,
    hasFilter: () => session.hasFilter(),
    background: () => session.background(),
  };
}
