// The first use of Documents, Desktop and the like makes macOS ask the owner, and holds the calling thread until they answer.
// So another thread lists such a place first, while the work that needs it waits in `eventually`.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { realPath } from "../../ffi/real-path.ts";
import { eventually, isServing, NotYet, willRetry } from "./waiting.ts";

const IN_HOME = ["Desktop", "Documents", "Downloads", "Library/Mobile Documents"];
/** Any folder of such a name counts, wherever the home is. One listing too many does no harm. */
const PLACE = new RegExp(
  `(?:^/Volumes/[^/]+|/(?:${IN_HOME.join("|")}|Library/(?:CloudStorage|Containers|Group Containers)/[^/]+))(?=/|$)`,
  "gi",
);
/** The owner can reset a permission, and is then asked again. */
const TRUST_MS = 10_000;

type Touch = (place: string) => Promise<unknown>;

let touch: Touch | undefined = process.platform === "darwin" ? readdir : undefined;
/** The listing that is under way, or when the last one ended. */
const touched = new Map<string, Promise<void> | number>();

/** For trying this on another system. */
export function touchPlacesWith(other: Touch): Disposable {
  const before = touch;
  touch = other;
  return {
    [Symbol.dispose]() {
      touch = before;
    },
  };
}

function isFresh(state: Promise<void> | number | undefined): boolean {
  return typeof state === "number" && performance.now() - state < TRUST_MS;
}

function awaitPlacesOn(path: string, list: Touch): void {
  for (const { index, 0: name } of path.matchAll(PLACE)) {
    const place = path.slice(0, index + name.length);
    const state = touched.get(place);
    if (isFresh(state)) continue;
    for (const [other, old] of touched) if (typeof old === "number" && !isFresh(old)) touched.delete(other);
    // A refusal is an answer too, and the work itself reports it.
    const answered = (): void => void touched.set(place, performance.now());
    const until = state instanceof Promise ? state : list(place).then(answered, answered);
    touched.set(place, until);
    throw new NotYet("invalid_file", `macOS is asking whether ${place} may be used.`, until);
  }
}

/** Call it before synchronous work on a path, and outside any `try`. It does nothing for a caller that cannot wait. */
export function awaitAccess(path: string): void {
  if (!touch || !isServing() || !willRetry()) return;
  awaitPlacesOn(path, touch);
  let real = path;
  try {
    real = realPath(path);
  } catch {
    // Nothing is there to open.
  }
  awaitPlacesOn(real, touch);
}

/** The same for work on all that is in a folder. */
export function awaitAccessBeneath(folder: string, home: string): void {
  awaitAccess(folder);
  if (touch) for (const name of IN_HOME) if (isWithin(join(home, name), folder)) awaitAccess(join(home, name));
}

/** Tries `look` only to wait for the places that it needs, before work that cannot wait. Tells whether it had to. */
export async function reach(look: () => unknown, signal?: AbortSignal): Promise<boolean> {
  if (!touch) return false;
  let tries = 0;
  // Any other failure is for the work to report.
  await eventually(() => [tries++, look()], signal).catch(() => signal?.throwIfAborted());
  return tries > 1;
}
