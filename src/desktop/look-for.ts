import { setTimeout as sleep } from "node:timers/promises";

const LOOK_EVERY_MS = 50;

/** The first thing that `look` finds, or undefined once the time is up. */
export async function lookFor<T>(
  look: () => Promise<T | false | undefined>,
  limitMs: number,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const end = performance.now() + limitMs;
  for (;;) {
    const found = (await look()) || undefined;
    if (found !== undefined || performance.now() >= end) return found;
    await sleep(LOOK_EVERY_MS, undefined, { signal });
  }
}
