import { existsSync } from "node:fs";
import { messageOf } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import { PrivatePaths } from "./exclusions.ts";
import { parentOf } from "./paths.ts";
import { Scanner, type ScanOptions } from "./scanner.ts";
import type { Session } from "./store/store.ts";
import type { Folder } from "./store/tree.ts";
import { gapOf } from "./version.ts";
import type { Watcher } from "./watcher.ts";

/** How often a folder's use is written down. */
const USE_GRAIN_MS = 3_600_000;

/** How the files begin that an undo writes before it moves them into place. */
export const draftPrefix = (id: string): string => `.openclaw-undo-${id}-`;

export interface CatchUp {
  /** The paths never to store. Without it, each folder's last list holds. */
  skip?: readonly string[] | undefined;
  watcher?: Watcher | undefined;
  /** A command is about to rely on it, so a folder beyond the limits fails. */
  strict?: boolean;
  /** What changed at these paths belongs to this undo alone, and nothing else does. */
  undo?: { id: string; has(path: string): boolean };
  onProgress?(folder: string, entries: number): void;
}

export function privatePathsOf({ profile, tree }: Session, folder: string): PrivatePaths {
  return PrivatePaths.of(profile, tree.folder(folder)?.skip ?? "[]");
}

/**
 * Records what has changed in these folders since the last look. A change belongs to every command that was running
 * there, or else to nobody. It also ends the commands whose process has died. Gives the error of each folder that failed.
 */
export async function catchUp(
  session: Session,
  folders: readonly string[],
  how: CatchUp = {},
): Promise<Map<string, unknown>> {
  const { tree, journal } = session;
  const { watcher, undo } = how;
  const unfinished = journal.unfinished();
  const dead = unfinished.filter(({ stoppedAtMs }) => stoppedAtMs !== undefined);
  const leftovers = dead.filter(({ undoes }) => undoes).map(({ id }) => draftPrefix(id));
  const inUse = new Set(unfinished.flatMap((command) => command.folders));
  const active = new Set<string>();

  const onChange: ScanOptions["onChange"] = (path, before, after, changedAtMs) => {
    const authors = unfinished.filter(({ id, folders }) =>
      undo?.has(path) ? id === undo.id : id !== undo?.id && folders.some((folder) => isWithin(path, folder)),
    );
    for (const { id, stoppedAtMs = Number.POSITIVE_INFINITY } of authors) {
      journal.addStep(id, { path, before, after, shared: authors.length > 1, late: changedAtMs > stoppedAtMs });
      if (!active.has(id)) journal.setUndone(id, false);
      active.add(id);
    }
  };

  const failed = new Map<string, unknown>();
  // The folders of running commands go first. What is then left to find in the others is nobody's.
  for (const path of new Set([...[...inUse].sort(), ...folders.toSorted()])) {
    // Another allowed folder's checkpoint has recorded that this one is out of reach, and can undo that.
    if (!how.strict && isShutIn(session, path)) continue;
    const known = tree.folder(path);
    const skip = how.skip && folders.includes(path) ? JSON.stringify(how.skip) : (known?.skip ?? "[]");
    const folder: Folder = { path, skip, complete: known?.complete ?? 0, usedAtMs: Date.now(), problem: null };
    try {
      if (known?.skip !== skip) {
        tree.setFolder(folder);
        watcher?.distrust(path);
      }
      await new Scanner(session, {
        folder: path,
        watcher,
        privatePaths: privatePathsOf(session, path),
        isFirst: !folder.complete,
        strict: how.strict === true && !inUse.has(path),
        onChange: inUse.has(path) ? onChange : () => {},
        onProgress: (entries) => folder.complete || how.onProgress?.(path, entries),
        mustCover: (path) => undo?.has(path) ?? false,
        isLeftover: (name) => leftovers.some((prefix) => name.startsWith(prefix)),
      }).run();
      if (!known?.complete || known.problem || folder.usedAtMs - known.usedAtMs > USE_GRAIN_MS)
        tree.setFolder({ ...folder, complete: 1 });
      session.commit();
    } catch (error) {
      watcher?.distrust(path);
      session.pace.signal?.throwIfAborted();
      failed.set(path, error);
      session.rollBack();
      noteProblem(session, { ...folder, problem: messageOf(error) });
    }
  }
  for (const { id, folders } of dead) if (!folders.some((path) => failed.has(path))) journal.finish(id, "interrupted");
  return failed;
}

function isShutIn({ tree }: Session, folder: string): boolean {
  if (existsSync(Buffer.from(folder, "latin1"))) return false;
  for (let at = parentOf(folder); at !== ""; at = parentOf(at))
    if (gapOf(tree.get(at)?.version ?? null) === "closed") return true;
  return false;
}

function noteProblem(session: Session, folder: Folder): void {
  try {
    session.tree.setFolder(folder);
    session.commit();
  } catch {
    // The disk is full, most likely, and the caller is told of that.
    session.rollBack();
  }
}
