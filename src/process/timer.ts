/** setTimeout fires at once when given more than this. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/** A setTimeout for any length of time. Returns the function that cancels it. */
export function startTimer(delayMs: number, fire: () => void): () => void {
  let timer: Timer;
  const arm = (leftMs: number): void => {
    timer =
      leftMs > LONGEST_TIMEOUT_MS
        ? setTimeout(arm, LONGEST_TIMEOUT_MS, leftMs - LONGEST_TIMEOUT_MS)
        : setTimeout(fire, leftMs);
  };
  arm(delayMs);
  return () => clearTimeout(timer);
}

/** Waits for `work`, but no longer than `limitMs`. Tells whether it settled. */
export function settlesWithin(work: Promise<unknown>, limitMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = startTimer(limitMs, () => resolve(false));
    const settled = (): void => {
      cancel();
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/** Waits for `work` until the signal aborts. The work itself goes on, since others may be waiting for it too. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const { promise, reject } = Promise.withResolvers<never>();
  const abort = (): void => reject(signal.reason);
  signal.addEventListener("abort", abort);
  if (signal.aborted) abort();
  return Promise.race([promise, work]).finally(() => signal.removeEventListener("abort", abort));
}
