import { lstatSync, statSync } from "node:fs";
import { recheckWatches } from "../../base/watch.ts";
import { isExpected } from "./sightings.ts";
import { readText } from "./text.ts";

export type ReadFile = (path: string) => string | undefined;

/** A file changed this recently could change again without its timestamps showing it. */
const TIMESTAMP_GRAIN_MS = 20;

function stampOf(path: string): string {
  try {
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (!entry) return isExpected(path) ? crypto.randomUUID() : "absent";
    const stat = entry.isSymbolicLink() ? statSync(path) : entry;
    if (Math.abs(Date.now() - stat.ctimeMs) > TIMESTAMP_GRAIN_MS) return `${stat.ino} ${stat.size} ${stat.ctimeMs}`;
  } catch {
    // Reading it will report why.
  }
  return crypto.randomUUID();
}

/** A value derived from files, and derived again once one of them changes. An edit applies at the next use, with no watcher. */
export function cachedFromFiles<T>(load: (read: ReadFile) => T, readFile: ReadFile = readText): () => T {
  let cached: { value: T; stamps: Map<string, string> } | undefined;
  return () => {
    if (cached && [...cached.stamps].every(([path, stamp]) => stampOf(path) === stamp)) return cached.value;
    // Those who follow the file may not have been told.
    if (cached) recheckWatches();
    const stamps = new Map<string, string>();
    const value = load((path) => {
      const stamp = stampOf(path);
      const text = readFile(path);
      // It may have come or gone between the two looks.
      stamps.set(path, (text === undefined) === (stamp === "absent") ? stamp : "");
      return text;
    });
    cached = { value, stamps };
    return value;
  };
}
