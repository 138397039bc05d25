import { lstatSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { RETURN_MS } from "./waiting.ts";

/** Between two looks that are further apart, the file may have come and gone. */
const LONGEST_LOOK_AWAY_MS = 500;

/** The entry at `path`, or else the closest one above it. */
export function nearestEntry(path: string): { path: string; stat: Stats } {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  return stat ? { path, stat } : nearestEntry(dirname(path));
}

export function changedWithin({ ctimeMs }: Stats, ms: number): boolean {
  return Math.abs(Date.now() - ctimeMs) < ms;
}

/** Tells a file that was deleted from one that is being replaced. Make one when the file is first missed. */
export class Absence {
  private sinceMs = performance.now();
  private lookedAtMs = this.sinceMs;

  constructor(private readonly path: string) {}

  /** Ask each time that the file is found missing. */
  mayEnd(): boolean {
    const now = performance.now();
    if (now - this.lookedAtMs > LONGEST_LOOK_AWAY_MS) this.sinceMs = now;
    this.lookedAtMs = now;
    if (now - this.sinceMs > RETURN_MS) return false;
    // Removing an entry stamps its folder, so it has been gone at least since then. A link's stamp tells nothing.
    const { stat } = nearestEntry(this.path);
    return stat.isSymbolicLink() || changedWithin(stat, RETURN_MS);
  }
}
