import { isWithin } from "../../base/paths.ts";
import { hashOf, type Version } from "../version.ts";
import type { Session } from "./store.ts";

const EVERY_MS = 6 * 3_600_000;
/** Shares of the store's limit: how much growth brings a collection forward, and how full one may leave it. */
const GROWTH = 0.05;
const FULL = 0.8;

export function isCollectionDue({ db, limits }: Session): boolean {
  const due = db.query("SELECT 1 FROM totals WHERE bytes - collectedBytes > ? OR abs(? - collectedAtMs) > ?");
  return due.get(limits.storeBytes * GROWTH, Date.now(), EVERY_MS) !== null;
}

/** Drops old changes, folders that are no longer used, and the contents that nothing needs any more. */
export async function collect(session: Session): Promise<void> {
  const { db, tree, journal, blobs, limits, pace } = session;
  const now = Date.now();
  const inUse = new Set(journal.unfinished().flatMap((command) => command.folders));
  for (const { path, usedAtMs } of tree.folders())
    if (now - usedAtMs > limits.ageMs && !inUse.has(path)) tree.deleteFolder(path);

  // Each hash is counted as wanted once: by the tree, or else by the newest command that has it.
  const wanted = new Set<string>();
  let wantedBytes = 0;
  const newIn = (versions: Iterable<Version>, found: Map<string, number>): void => {
    for (const version of versions) {
      const hash = hashOf(version);
      if (hash && !wanted.has(hash)) found.set(hash, Number(version?.split(" ")[4]));
    }
  };
  const want = async (found: Map<string, number>): Promise<void> => {
    for (const [hash, size] of found) {
      wanted.add(hash);
      wantedBytes += size;
      await pace.step();
    }
  };

  const folders = tree.folders();
  const current = new Map<string, number>();
  for (const { path, version } of tree.all()) {
    if (folders.some((folder) => isWithin(path, folder.path))) newIn([version], current);
    else tree.delete(path);
    await pace.step();
  }
  await want(current);

  let isFull = false;
  for (const { id, atMs, status } of await journal.newestFirst()) {
    const found = new Map<string, number>();
    for (const steps of (await journal.stepsByPath([id])).values()) {
      for (const { before, after } of steps) newIn([before, after], found);
      await pace.step();
    }
    const bytes = found.values().reduce((sum, size) => sum + size, 0);
    isFull ||= bytes > 0 && wantedBytes + bytes > limits.storeBytes * FULL;
    const ageMs = status === "running" ? -1 : now - atMs;
    if (ageMs > limits.ageMs || (isFull && ageMs >= limits.protectedMs)) await journal.forget(id);
    else await want(found);
  }

  await journal.sweep();
  await blobs.sweep(wanted, session.commit);
  const freePages = db.query<{ freelist_count: number }, []>("PRAGMA freelist_count");
  for (let left = freePages.get()?.freelist_count ?? 0; left > 0; left -= 100) {
    db.run("PRAGMA incremental_vacuum(100)");
    await pace.step();
  }
  db.query("UPDATE totals SET collectedBytes = bytes, collectedAtMs = ?").run(now);
}
