import { codeOf } from "../base/failure.ts";
import { TurnedAway } from "./dial/advice.ts";
import { GatewayError } from "./errors.ts";
import { LoginRefused } from "./ssh/tunnel-errors.ts";

export interface RetryDelays {
  /** By the number of failures so far; the last entry repeats. */
  transientMs: readonly number[];
  pairingMs: readonly number[];
  /** After an answer that the same request would get again. The Gateway locks out those who keep guessing. */
  refusedMs: number;
}

export const RETRY_DELAYS: RetryDelays = {
  transientMs: [250, 500, 1000, 2000, 3000],
  // Quick while someone is likely to be approving, yet under 20 attempts in five minutes.
  pairingMs: [1000, 2000, 2000, 3000, 5000, 5000, 8000, 10_000, 15_000, 20_000, 30_000],
  refusedMs: 60_000,
};

/** For what takes a person or another program to cure. A secret's program may raise a dialog each time. */
const PATIENT_MS = [1000, 3000, 10_000, 30_000, 60_000];
const PATIENT_CODES = new Set<unknown>(["unresolved_secret", "invalid_secret", "ssh_host_key"]);
const MAX_RETRY_AFTER_MS = 15 * 60_000;

/** Chooses the pause before the next attempt. */
export class Backoff {
  private failures = 0;
  private pairingAttempts = 0;
  private rebuffs = 0;

  constructor(private readonly delays: RetryDelays = RETRY_DELAYS) {}

  reset(): void {
    this.failures = 0;
    this.pairingAttempts = 0;
    this.rebuffs = 0;
  }

  after(error: unknown): number {
    const { transientMs, pairingMs, refusedMs } = this.delays;
    if (error instanceof LoginRefused) return Math.max(error.retryAt - performance.now(), step(transientMs, 0));
    if (error instanceof TurnedAway || PATIENT_CODES.has(codeOf(error))) return step(PATIENT_MS, this.rebuffs++);
    if (!(error instanceof GatewayError)) return step(transientMs, this.failures++);
    const { code, retryable, retryAfterMs } = error.remote;
    const askedMs = Math.min(retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    // An approval that lands in the middle of a connect gives a bare NOT_PAIRED, and the next attempt succeeds.
    if (error.code === "gateway_pairing" || code === "NOT_PAIRED")
      return Math.max(askedMs, step(pairingMs, this.pairingAttempts++));
    if (askedMs > 0) return Math.max(askedMs, step(transientMs, 0));
    // We sign the challenge's own time, so it is stale only if the Gateway's clock jumped during the handshake.
    const passes = retryable || code === "UNAVAILABLE" || error.details.code === "DEVICE_AUTH_SIGNATURE_EXPIRED";
    return passes ? step(transientMs, this.failures++) : refusedMs;
  }
}

export function step(delays: readonly number[], index: number): number {
  return delays[Math.min(index, delays.length - 1)] ?? 0;
}
