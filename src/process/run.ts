import { Capture } from "./capture.ts";
import { type Feed, InputPipe } from "./input-pipe.ts";
import { OutputPipe } from "./output-pipe.ts";
import type { Background } from "./session.ts";
import { type Supervised, spawnSupervised } from "./supervisor.ts";
import { settlesWithin, startTimer, unlessAborted } from "./timer.ts";
import { collectAfterOutput, LONG_BYTES } from "./turn.ts";

/** After the command has exited, how long its output may take to end before we look at who still holds it. */
const LINGER_MS = 50;
/** How often a filter gets that time again: 5 s in all, not counting the time that our own reader takes. */
const MAX_LINGERS = 100;

export type OutputStream = "stdout" | "stderr";

export interface RunOptions {
  argv: readonly string[];
  argv0?: string;
  cwd: string;
  env: Record<string, string | undefined>;
  /** Counted from the spawn. Absent or 0 means no limit. */
  timeoutMs?: number;
  signal: AbortSignal;
  /** Sees all output. The command is held back until the promise resolves, and ended if it rejects. */
  onOutput?(stream: OutputStream, bytes: Uint8Array): Promise<void>;
  /** Unlike `signal`, `cancel` leaves a result. It resolves once the session has ended, or with false if it came too late. */
  onSpawn?(cancel: () => Promise<boolean>): void;
  /** Gets the command's input once it has started. Without it the input is empty. */
  onInput?(feed: Feed): void;
  /** Called ahead of the result, if the command has left something running. */
  onBackground?(background: Background): void;
  /** Awaited before long output is turned into text. */
  takeTurn?(): Promise<void>;
}

export interface Ending {
  exitCode?: number;
  signal?: string;
  timedOut: boolean;
  cancelled?: true;
}

export type RunResult = Ending & Record<OutputStream, string>;

/** For a command whose output goes to `onOutput` alone. */
export type Streamed = RunOptions & Required<Pick<RunOptions, "onOutput">>;

/** Runs a command. What it leaves in the background lives on, unless it is cut short. */
export function runCommand(options: RunOptions): Promise<RunResult> {
  return capturing(options, streamCommand);
}

/** Adds to a command's ending the start and the end of what it printed. */
export async function capturing(options: RunOptions, run: (options: Streamed) => Promise<Ending>): Promise<RunResult> {
  using stdout = new Capture();
  using stderr = new Capture();
  const ending = await run({
    ...options,
    async onOutput(stream, bytes) {
      (stream === "stdout" ? stdout : stderr).add(bytes);
      collectAfterOutput(bytes.length);
      await options.onOutput?.(stream, bytes);
    },
  });
  if (options.takeTurn && stdout.total + stderr.total > LONG_BYTES)
    await unlessAborted(options.takeTurn(), options.signal);
  return { ...ending, stdout: stdout.text(), stderr: stderr.text() };
}

export async function streamCommand(options: Streamed): Promise<Ending> {
  const { argv, argv0, cwd, env, timeoutMs, signal, onOutput } = options;
  signal.throwIfAborted();
  using stdin = options.onInput && new InputPipe();
  using stdout = new OutputPipe();
  using stderr = new OutputPipe();
  const child = spawnSupervised(argv, {
    argv0,
    cwd,
    env,
    stdin: stdin?.readFd,
    stdout: stdout.writeFd,
    stderr: stderr.writeFd,
    keepBackground: true,
  });

  const interrupted = Promise.withResolvers<never>();
  const onAbort = (): void => interrupted.reject(signal.reason);
  signal.addEventListener("abort", onAbort);

  stdout.start((bytes) => onOutput("stdout", bytes)).catch(interrupted.reject);
  stderr.start((bytes) => onOutput("stderr", bytes)).catch(interrupted.reject);

  let timedOut = false;
  const onTimeout = (): void => {
    timedOut = true;
    void child.stop();
  };
  const cancelTimeout = timeoutMs ? startTimer(timeoutMs, onTimeout) : undefined;
  const deadline = performance.now() + (timeoutMs || Infinity);

  let exited = false;
  let cancelled = false;
  options.onSpawn?.(async () => {
    cancelled ||= !exited;
    if (cancelled) await child.stop();
    return cancelled;
  });

  try {
    if (stdin) options.onInput?.(stdin.start());
    const exit = await Promise.race([child.exited, interrupted.promise]);
    exited = true;
    cancelTimeout?.();
    if (timedOut || cancelled) await child.stop();
    await Promise.race([interrupted.promise, collectRest(child, [stdout, stderr], deadline)]);
    const background = child.background();
    if (background) options.onBackground?.(background);
    return {
      ...(exit.exitCode !== null && { exitCode: exit.exitCode }),
      ...(exit.signal !== null && { signal: exit.signal }),
      timedOut,
      ...(cancelled ? { cancelled } : {}),
    };
  } catch (error) {
    await child.stop();
    throw error;
  } finally {
    cancelTimeout?.();
    signal.removeEventListener("abort", onAbort);
  }
}

/** Waits for a filter such as `> >(tee log)`, whose input has ended, but not for a server that merely holds the pipes. */
async function collectRest(child: Supervised, pipes: OutputPipe[], deadline: number): Promise<void> {
  const ended = Promise.all(pipes.map((pipe) => pipe.ended()));
  let hadFilter = false;
  for (let lingers = 0; lingers < MAX_LINGERS; lingers++) {
    if (await settlesWithin(ended, LINGER_MS)) break;
    const hasFilter = child.hasFilter();
    await Promise.all(pipes.map((pipe) => pipe.drain()));
    // One look can miss a chain of filters just as its first exits.
    if (!(hasFilter || hadFilter) || performance.now() > deadline) return;
    hadFilter = hasFilter;
  }
}
