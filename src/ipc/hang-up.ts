import { closeSync } from "node:fs";
import { duplicate, hasHungUp } from "../ffi/libc.ts";

const PROBE_INTERVAL_MS = 100;

const watched = new Map<number, () => void>();
let timer: Timer | undefined;

/**
 * Calls `onHangUp` when the peer of a half-closed socket closes fully, for which macOS may raise no event.
 * Returns the function that ends the watch; call it once. The one timer runs only while something is watched.
 */
export function watchForHangUp(socketFd: number, onHangUp: () => void): () => void {
  // Our own descriptor cannot be closed by Bun and reused for another socket between two probes.
  const fd = duplicate(socketFd);
  watched.set(fd, onHangUp);
  timer ??= setInterval(probe, PROBE_INTERVAL_MS);
  return () => {
    watched.delete(fd);
    closeSync(fd);
    if (watched.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

function probe(): void {
  for (const [fd, onHangUp] of watched) if (hasHungUp(fd)) onHangUp();
}
