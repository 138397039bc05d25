/** Such as "1 min 58 s", rounded up to a second. */
export function timeLeft(untilMs: number): string {
  const seconds = Math.max(0, Math.ceil((untilMs - Date.now()) / 1000));
  const parts = [seconds >= 60 && `${Math.floor(seconds / 60)} min`, seconds % 60 > 0 && `${seconds % 60} s`];
  return parts.filter(Boolean).join(" ") || "0 s";
}

/** For a text that is not redrawn: the time of day stays true while it is read. */
export function timeLeftUntil(untilMs: number): string {
  return `${timeLeft(untilMs)}, until ${new Date(untilMs).toTimeString().slice(0, 8)}`;
}
