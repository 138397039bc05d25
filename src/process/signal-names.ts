import { constants } from "node:os";

/** Linux's first real-time signal that the C library leaves to programs. macOS has none. */
const SIGRTMIN = 34;

/** Bun gives a real-time signal as a number. */
export function signalName(signal: string | number): string {
  if (typeof signal === "string") return signal;
  if (signal < SIGRTMIN) return `SIG${signal}`;
  return signal === SIGRTMIN ? "SIGRTMIN" : `SIGRTMIN+${signal - SIGRTMIN}`;
}

export function signalNumber(name: string): number | undefined {
  const realTime = /^SIGRTMIN(\+\d+)?$/.exec(name);
  if (realTime) return SIGRTMIN + Number(realTime[1] ?? 0);
  return /^SIG\d+$/.test(name) ? Number(name.slice(3)) : constants.signals[name as NodeJS.Signals];
}
