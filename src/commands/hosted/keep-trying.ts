import { setTimeout as sleep } from "node:timers/promises";
import { log } from "../../base/log.ts";

const FIRST_PAUSE_MS = 250;

/** Repeats an attempt until the signal aborts, with growing pauses. The same problem is logged once. */
export async function keepTrying(
  attempt: () => Promise<unknown>,
  explain: (error: unknown) => string,
  signal: AbortSignal,
  longestPauseMs = 60_000,
): Promise<void> {
  let [pauseMs, told] = [FIRST_PAUSE_MS, ""];
  while (!signal.aborted) {
    const startedAt = performance.now();
    const problem = await attempt().then(() => "", explain);
    if (signal.aborted) return;
    // Only an attempt that lasted counts as a success, so that a server that crashes once it is up is not restarted at once.
    if (performance.now() - startedAt > longestPauseMs) [pauseMs, told] = [FIRST_PAUSE_MS, ""];
    if (problem && problem !== told) log.warn(problem);
    told = problem;
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
    pauseMs = Math.min(2 * pauseMs, longestPauseMs);
  }
}
