import { lstatSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { RETURN_MS } from "./waiting.ts";

/** Between two looks that are further apart, the file may have come and gone. */
const LONGEST_LOOK_AWAY_MS = 500;

/** The entry at `path`, or else the closest one above it. A link that leads nowhere has no `stat`. */
export function nearestEntry(path: string): { path: string; stat: Stats | undefined } {
  const entry = attempt(lstatSync, path);
  if (!entry && path !== dirname(path)) return nearestEntry(dirname(path));
  return { path, stat: entry?.isSymbolicLink() ? attempt(statSync, path) : entry };
}

function attempt(look: (path: string) => Stats, path: string): Stats | undefined {
  try {
    return look(path);
  } catch {
    return undefined;
  }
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
    const { path, stat } = nearestEntry(this.path);
    const isBack = path === this.path && stat !== undefined;
    const now = performance.now();
    if (isBack || now - this.lookedAtMs > LONGEST_LOOK_AWAY_MS) this.sinceMs = now;
    this.lookedAtMs = now;
    // Removing an entry stamps its folder, so it has been gone at least since then.
    return now - this.sinceMs < RETURN_MS && (isBack || !stat || changedWithin(stat, RETURN_MS));
  }
}
