import { codeOf } from "../base/failure.ts";
import { groupOf } from "../ffi/libc.ts";
import { linuxSessions } from "./linux-sessions.ts";
import { macSessions } from "./macos-processes.ts";
import { forgetSession, guardSession } from "./watchdog.ts";

/** No event tells that a session has emptied, so we look: often while ending it, seldom while it is left to run. */
const FIRST_CHECK_MS = 2;
const SLOWEST_CHECK_MS = 64;
const BACKGROUND_CHECK_MS = 1000;

/** A process stuck in the kernel outlasts even SIGKILL. */
export const KILL_WAIT_MS = 1000;
/** What a server has to save its data when we stop. */
export const BACKGROUND_GRACE_MS = 2000;

const table = process.platform === "darwin" ? macSessions : linuxSessions;
const leaderless = new Set<Session>();

/** What a command has left running in its session. */
export interface Background {
  readonly ended: Promise<void>;
  /** SIGTERM, time to save its data, SIGKILL. */
  stop(): Promise<void>;
}

/**
 * A child's session: its own process group, and those that `timeout` or a shell with job control make.
 * It is guarded by the watchdog until it is seen empty, and never signalled after that.
 */
export class Session {
  #state: "led" | "leaderless" | "gone" = "led";
  #backgroundCheck: Timer | undefined;
  #ending: Promise<void> | undefined;
  #gone: PromiseWithResolvers<void> | undefined;

  constructor(readonly id: number) {
    guardSession(id, "led");
  }

  leaderExited(): void {
    this.#state = "leaderless";
    if (!this.#isAlive()) return;
    leaderless.add(this);
    guardSession(this.id, "leaderless");
    this.#backgroundCheck = setInterval(() => this.#isAlive(), BACKGROUND_CHECK_MS).unref();
  }

  /** Call after the leader has exited. */
  background(): Background | undefined {
    if (this.#ending || !this.#isAlive()) return undefined;
    this.#gone ??= Promise.withResolvers();
    const { promise, resolve } = this.#gone;
    return { ended: promise, stop: () => this.end(BACKGROUND_GRACE_MS).then(resolve) };
  }

  /** Whether a member reads a pipe that nobody writes any more, and so is about to finish. */
  hasFilter(): boolean {
    return this.#isAlive() && membersOf(this.id).some(table.readsEndedPipe);
  }

  end(graceMs: number): Promise<void> {
    this.#ending ??= this.#escalate(graceMs);
    return this.#ending;
  }

  async #escalate(graceMs: number): Promise<void> {
    if (!this.#isAlive()) return;
    // A stopped process acts on SIGTERM only once it runs again.
    signalSession(this.id, "SIGTERM", "SIGCONT");
    await repeatWhile(graceMs, () => this.#isAlive() && (this.#state === "led" || signalSession(this.id, 0)));
    await repeatWhile(
      KILL_WAIT_MS,
      () => this.#isAlive() && (signalSession(this.id, "SIGKILL") || this.#state === "led"),
    );
  }

  #isAlive(): boolean {
    if (this.#state === "leaderless" && !outlivesLeader(this.id)) {
      this.#state = "gone";
      leaderless.delete(this);
      clearInterval(this.#backgroundCheck);
      forgetSession(this.id);
      this.#gone?.resolve();
    }
    return this.#state !== "gone";
  }
}

export function hasBackground(): boolean {
  return leaderless.size > 0;
}

/** Ends what commands have left in the background, more gently than the watchdog would once we have exited. */
export async function endBackground(): Promise<void> {
  await Promise.all([...leaderless].map((session) => session.end(BACKGROUND_GRACE_MS)));
}

/** Repeats the signal, since a member may start another group between our look and its death. */
export function killSession(id: number): Promise<void> {
  return repeatWhile(KILL_WAIT_MS, () => signalSession(id, "SIGKILL"));
}

function outlivesLeader(id: number): boolean {
  // The kernel reuses the leader's id only after the session has emptied.
  return (kill(-id, 0) === "sent" || table.isInUse(id)) && kill(id, 0) === "missing";
}

/** Signals each group of the session once. False when it has no running member that we may signal. */
function signalSession(id: number, ...signals: (NodeJS.Signals | 0)[]): boolean {
  const groups = new Set(membersOf(id).flatMap((pid) => groupOf(pid) ?? []));
  let reached = false;
  // The first group is signalled even if the list missed it, as it can miss a process that forks and exits.
  for (const group of new Set([id, ...groups])) {
    for (const signal of signals) if (kill(-group, signal) === "sent" && groups.has(group)) reached = true;
  }
  return reached;
}

function membersOf(id: number): number[] {
  try {
    return table.membersOf(id);
  } catch {
    // Being out of descriptors must not stop us from signalling the first group.
    return [id];
  }
}

export async function repeatWhile(limitMs: number, step: () => boolean): Promise<void> {
  const deadline = performance.now() + limitMs;
  for (let pauseMs = FIRST_CHECK_MS; step() && performance.now() < deadline; pauseMs *= 2) {
    await Bun.sleep(Math.min(pauseMs, SLOWEST_CHECK_MS));
  }
}

export function kill(target: number, signal: NodeJS.Signals | 0): "sent" | "missing" | "refused" {
  try {
    process.kill(target, signal);
    return "sent";
  } catch (error) {
    return codeOf(error) === "ESRCH" ? "missing" : "refused";
  }
}
