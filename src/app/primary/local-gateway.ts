import { setTimeout as sleep } from "node:timers/promises";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { isListening } from "../../gateway/socket.ts";
import type { Runner } from "./runner.ts";

const START_TIMEOUT_MS = 120_000;
const START_PROBE_MS = 100;
const FIRST_RESTART_MS = 1000;
const LAST_RESTART_MS = 60_000;
/** Someone else's Gateway that goes away is probably restarting, and would find its port taken. */
const RETURN_GRACE_MS = 30_000;

export interface LocalGatewayOptions {
  port: number;
  /** Absent when we may only attach. */
  runner?: Runner;
  /** Resolves once earlier tunnels and Gateways have freed the port. */
  after: Promise<unknown>;
  beforeStart(): Promise<void>;
  onExit(): void;
}

/** Sees to it that a Gateway listens on a local port. Its connection's attempts drive the restarts. */
export class LocalGateway {
  private readonly closing = new AbortController();
  private attempt: Promise<void> | undefined;
  private launched: { ended?: AbortSignal } | undefined;
  private attached = false;
  private returnDeadline = 0;
  private setback: { error: unknown; until: number } | undefined;
  private restartMs = FIRST_RESTART_MS;

  constructor(private readonly options: LocalGatewayOptions) {}

  /** Resolves when something listens. Concurrent callers share one attempt. */
  ensure(): Promise<void> {
    this.attempt ??= this.attachOrStart().finally(() => {
      this.attempt = undefined;
    });
    return this.attempt;
  }

  /** The user has changed something, so a failed start may be tried again at once. */
  forgetFailures(): void {
    this.setback = undefined;
    this.restartMs = FIRST_RESTART_MS;
  }

  /** The user asks for a Gateway now, so we no longer wait for someone else's to come back. */
  startWithoutDelay(): void {
    this.forgetFailures();
    this.attached = false;
    this.returnDeadline = 0;
  }

  /** Starts nothing more. What runs is the runner's to stop. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.attempt?.catch(() => {});
  }

  private async attachOrStart(): Promise<void> {
    const { port, runner, after } = this.options;
    await after;
    if (await isListening(port)) {
      this.attached = !this.launched?.ended;
      return;
    }
    this.closing.signal.throwIfAborted();
    const absent = `No Gateway listens on port ${port}`;
    if (!runner) throw new Failure("gateway_unreachable", `${absent}, and --attach-only starts none. Start it.`);
    if (this.attached) this.returnDeadline = performance.now() + RETURN_GRACE_MS;
    this.attached = false;
    if (performance.now() < this.returnDeadline)
      throw new Failure("gateway_unreachable", `${absent} any more. The app starts one unless it comes back.`);
    if (this.setback && performance.now() < this.setback.until) throw this.setback.error;
    if (!this.launched?.ended) await this.start(runner);
    await this.untilListening(this.launched?.ended);
  }

  private async start(runner: Runner): Promise<void> {
    try {
      await this.options.beforeStart();
      this.closing.signal.throwIfAborted();
      this.launched = await runner.start(this.options.port);
    } catch (error) {
      throw this.backOff(error);
    }
    log.info(`Started the local Gateway on port ${this.options.port}.`);
    const startedAt = performance.now();
    const { ended } = this.launched;
    ended?.addEventListener("abort", () => {
      if (this.closing.signal.aborted) return;
      log.warn(messageOf(ended.reason));
      this.launched = undefined;
      if (performance.now() - startedAt > LAST_RESTART_MS) this.restartMs = FIRST_RESTART_MS;
      this.backOff(ended.reason);
      if (!this.attempt) this.options.onExit();
    });
  }

  private async untilListening(ended: AbortSignal | undefined): Promise<void> {
    const { port } = this.options;
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (!(await isListening(port))) {
      ended?.throwIfAborted();
      if (performance.now() > deadline) {
        const message = `The local Gateway was started but does not listen on port ${port}. Run "openclaw gateway status".`;
        throw this.backOff(new Failure("gateway_not_started", message));
      }
      await sleep(START_PROBE_MS, undefined, { signal: this.closing.signal });
    }
  }

  private backOff(error: unknown): unknown {
    this.setback = { error, until: performance.now() + this.restartMs };
    this.restartMs = Math.min(2 * this.restartMs, LAST_RESTART_MS);
    return error;
  }
}
