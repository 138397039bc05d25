import { Failure } from "../../base/failure.ts";

const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const DURATION = /^(\d{1,6} ?d ?)?(\d{1,6} ?h ?)?(\d{1,6} ?m ?)?(\d{1,6} ?s)?$/;

/** The milliseconds in a text such as `30s`, `10m`, `1h30m` or `2d`. `flag` is named in the error. */
export function parseDuration(typed: string, flag: string): number {
  const text = typed.trim().toLowerCase();
  const parts = DURATION.test(text) ? [...text.matchAll(/(\d+) ?(\w)/g)] : [];
  const ms = parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
  if (ms > 0) return ms;
  throw new Failure("usage", `${flag} needs a duration above zero, such as 30s, 10m, 1h30m or 2d, not "${typed}".`);
}

/** In the two largest units, rounded up to a second. */
export function formatDuration(ms: number): string {
  let left = Math.ceil(ms / 1000) * 1000;
  const parts = Object.entries(UNIT_MS).flatMap(([unit, size]) => {
    const count = Math.floor(left / size);
    left -= count * size;
    return count > 0 ? `${count}${unit}` : [];
  });
  return parts.slice(0, 2).join("") || "0s";
}
