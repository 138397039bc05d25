import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../base/log.ts";
import type { Connection } from "./connection.ts";
import { missedItsApproval } from "./dial/admission.ts";
import { connectWithBestCredential, keepDeviceToken, type LinkTarget } from "./dial/credentials.ts";
import { callListener } from "./errors.ts";
import { type LinkState, stateAfter } from "./link-state.ts";
import { Backoff, type RetryDelays } from "./retry.ts";

/** A connection that ends sooner than this counts as one more failure, so a flapping Gateway is not hammered. */
const STABLE_AFTER_MS = 5000;

export type { LinkTarget };

export interface LinkOptions {
  signal: AbortSignal;
  /** Asked before each attempt, so that new settings, permissions or a new tunnel take effect. */
  target(signal: AbortSignal): LinkTarget | Promise<LinkTarget>;
  /** Add event listeners here. `connection.signal` ends the work that belongs to it. */
  onConnection?(connection: Connection): void;
  onState?(state: LinkState): void;
  retryDelays?: RetryDelays;
}

/** Stays connected to a Gateway until its signal aborts. */
export class GatewayLink {
  /** Resolves once the link has stopped. */
  readonly done: Promise<void>;
  private currentState: LinkState = { kind: "connecting" };
  private current: Connection | undefined;
  private waiting = false;
  private missedApproval = false;
  private round = new AbortController();
  private readonly backoff: Backoff;

  constructor(private readonly options: LinkOptions) {
    this.backoff = new Backoff(options.retryDelays);
    // Deferred, so that the callbacks can already use the variable that holds this link.
    this.done = Promise.resolve().then(() => this.run());
  }

  get state(): LinkState {
    return this.currentState;
  }

  get connection(): Connection | undefined {
    return this.current?.signal.aborted ? undefined : this.current;
  }

  /** Drops the connection, the attempt or the wait, and tries again now. */
  reconnect(): void {
    if (this.options.signal.aborted) return;
    this.backoff.reset();
    this.round.abort();
    this.enter({ kind: "connecting" });
  }

  /** Ends the wait between two attempts, and leaves an attempt or a connection alone. */
  skipWait(): void {
    if (this.waiting) this.reconnect();
  }

  private async run(): Promise<void> {
    const stop = (): void => this.round.abort();
    this.options.signal.addEventListener("abort", stop);
    while (!this.options.signal.aborted) {
      this.round = new AbortController();
      const { signal } = this.round;
      const error = await this.serve(signal).catch((reason: unknown) => reason);
      if (signal.aborted) continue;
      const delayMs = this.backoff.after(error);
      this.waiting = true;
      this.enter(stateAfter(error, Date.now() + delayMs));
      await sleep(delayMs, undefined, { signal }).catch(() => {});
      this.waiting = false;
    }
    this.options.signal.removeEventListener("abort", stop);
    this.enter({ kind: "stopped" });
  }

  /** One connection from start to end. Returns or throws what ended it. */
  private async serve(signal: AbortSignal): Promise<unknown> {
    const target = await this.options.target(signal);
    const connection = await connectWithBestCredential(target, signal);
    const connectedAt = performance.now();
    this.current = connection;
    callListener("follow a change of the Gateway connection", () => this.options.onConnection?.(connection));
    await keepDeviceToken(target, connection);
    if (!connection.signal.aborted)
      this.enter({ kind: "connected", version: connection.hello.server.version, deviceId: target.device?.id });
    if (target.params.role === "node") void this.catchUpWithApproval(connection);
    const reason = await connection.closed;
    if (performance.now() - connectedAt > STABLE_AFTER_MS) this.backoff.reset();
    return reason;
  }

  /** Never twice in a row, so that a Gateway that files no request for this node is not dialled without end. */
  private async catchUpWithApproval(connection: Connection): Promise<void> {
    const repeated = this.missedApproval;
    const missed = await missedItsApproval(connection).catch(() => false);
    if (connection.signal.aborted) return;
    this.missedApproval = missed;
    if (!missed || repeated) return;
    log.info("The node's pairing changed while it was connecting, so it connects again.");
    this.reconnect();
  }

  private enter(state: LinkState): void {
    if (Bun.deepEquals(state, this.currentState)) return;
    this.currentState = state;
    callListener("follow a change of the Gateway connection", () => this.options.onState?.(state));
  }
}
