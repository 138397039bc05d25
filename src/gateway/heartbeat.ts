const SILENT_TICKS = 2;

/** Calls `onSilence` once nothing has been heard for two of the Gateway's ticks. Returns the function to call at each frame. */
export function watchHeartbeat(tickMs: number, stop: AbortSignal, onSilence: () => void): () => void {
  let wallAt = Date.now();
  let steadyAt = performance.now();
  const look = (): void => {
    // Timers and the steady clock stand still while the machine sleeps; the wall clock can be set back.
    const silentMs = Math.max(Date.now() - wallAt, performance.now() - steadyAt);
    const leftMs = SILENT_TICKS * tickMs - silentMs;
    if (leftMs <= 0) onSilence();
    else timer = setTimeout(look, Math.min(leftMs, tickMs));
  };
  let timer = setTimeout(look, tickMs);
  stop.addEventListener("abort", () => clearTimeout(timer));
  return () => {
    wallAt = Date.now();
    steadyAt = performance.now();
  };
}
