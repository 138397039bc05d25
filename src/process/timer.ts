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
