import { join } from "node:path";
import type { Directory, Status } from "../../ffi/directory.ts";
import type { Pace } from "../../undo/pace.ts";
import { fromBytePath } from "../../undo/paths.ts";
import { failed } from "./replies.ts";
import type { View } from "./view.ts";

/** Few enough to sort within one slice of the thread. */
const SORTED_AT_ONCE = 1024;

export interface Entry {
  name: string;
  /** The name as `Directory` takes it. */
  bytes: string;
  path: string;
  status: Status;
}

/** What a folder holds that is not hidden, in no order. */
export async function entriesOf(view: View, directory: Directory, folder: string, most: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const bytes of directory.names()) {
    await view.pace.step();
    const name = fromBytePath(bytes);
    const path = join(folder, name);
    const status = view.access(path) !== "hidden" && directory.status(bytes);
    if (!status || (await view.hasHiddenName(status))) continue;
    if (entries.push({ name, bytes, path, status }) > most)
      throw failed("TREE_TOO_LARGE", `${folder} holds more than ${most} entries`, folder);
  }
  return entries;
}

export const compareNames = new Intl.Collator("en").compare;

/** Upstream's order. Names that only look alike get one too, so that pages neither repeat nor skip. */
export const byName = (a: Entry, b: Entry): number => compareNames(a.name, b.name) || (a.bytes < b.bytes ? -1 : 1);

/** A merge sort that lets the thread serve others. */
export async function sorted<T>(items: T[], order: (a: T, b: T) => number, pace: Pace): Promise<T[]> {
  await pace.step();
  if (items.length <= SORTED_AT_ONCE) return items.toSorted(order);
  const left = await sorted(items.slice(0, items.length >> 1), order, pace);
  const right = await sorted(items.slice(items.length >> 1), order, pace);
  const merged: T[] = [];
  let [l, r] = [0, 0];
  while (l < left.length && r < right.length) {
    if (merged.length % SORTED_AT_ONCE === 0) await pace.step();
    merged.push((order(left[l] as T, right[r] as T) <= 0 ? left[l++] : right[r++]) as T);
  }
  return merged.concat(left.slice(l), right.slice(r));
}

export function modifiedMs({ written }: Status): number {
  const [seconds = 0, nanoseconds = 0] = written.slice(written.lastIndexOf(" ")).split(".").map(Number);
  return seconds * 1000 + nanoseconds / 1e6;
}
