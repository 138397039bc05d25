import { isWithin } from "../base/paths.ts";
import { privatePathsOf } from "./catch-up.ts";
import { parentOf } from "./paths.ts";
import type { Step } from "./store/journal.ts";
import type { Session } from "./store/store.ts";
import { explainGap, folderVersion, gapOf, isCoveredFolder, isFolder, type Version } from "./version.ts";

export interface Action {
  path: string;
  from: Version;
  to: Version;
  /** Of the file that `from` was read from. */
  stamp: string;
}

/** A path that does not go back. Only "skipped", for what is never covered, leaves an undo complete. */
export interface Left {
  path: string;
  why: "changed" | "not_covered" | "skipped" | "failed";
  reason: string;
}

export interface Plan {
  /** Parents first. */
  actions: Action[];
  left: Left[];
}

export interface Wish {
  steps: ReadonlyMap<string, readonly Step[]>;
  folders: readonly string[];
  force: boolean;
  /** The folders that this undo has made readable again. Nobody can have changed what is in them since the command. */
  reopened: readonly string[];
}

export const CHANGED = { why: "changed", reason: "it was changed after the command" } as const;

/** Follows the steps back from `current`, for as long as nobody else came between. */
function rewind(steps: readonly Step[], current: Version, wasUnseen: boolean): Version {
  let version = current;
  for (const { before, after, late } of steps.toReversed()) {
    if ((version === after && !late) || (wasUnseen && gapOf(after) === "unseen")) version = before;
    else if (version !== before) break;
  }
  return version;
}

/** Whether the steps lead in a circle. */
export function cancelOut(steps: readonly Step[]): boolean {
  const last = steps.at(-1)?.after ?? null;
  return (
    steps[0]?.before === last && steps.every((step, index) => index === 0 || step.before === steps[index - 1]?.after)
  );
}

/** Decides what to do at each path, from a tree that is up to date. It touches no file. */
export async function planUndo(session: Session, wish: Wish): Promise<Plan> {
  const { tree, limits, pace } = session;
  const actions = new Map<string, Action>();
  const left = new Map<string, Left>();
  const leave = (path: string, how: Omit<Left, "path">): void => {
    actions.delete(path);
    left.set(path, { path, ...how });
  };
  const now = (path: string): Version => tree.get(path)?.version ?? null;
  const outcome = (path: string): Version => (actions.has(path) ? (actions.get(path)?.to ?? null) : now(path));
  const isInside = (path: string): boolean => wish.folders.some((folder) => isWithin(path, folder));
  const privates = wish.folders.map((folder) => ({ folder, paths: privatePathsOf(session, folder) }));
  const isOurs = (path: string): boolean =>
    privates.some(({ folder, paths }) => isWithin(path, folder) && !paths.hides(path, folder));

  for (const [path, steps] of wish.steps) {
    await pace.step();
    const { version: from = null, stamp = "" } = tree.get(path) ?? {};
    const original = steps[0]?.before ?? null;
    if (from === original || cancelOut(steps)) continue;
    const wasUnseen = wish.reopened.some((folder) => isWithin(path, folder));
    const to = wish.force ? original : rewind(steps, from, wasUnseen);
    if (to !== original) left.set(path, { path, ...CHANGED });
    if (to === from) continue;
    // What was never stored cannot come back, and is not removed either, as it may be the only copy.
    const unstored =
      gapOf(from) !== "special" && (to === null || (isFolder(from) && !isFolder(to))) ? gapOf(from) : undefined;
    const gap = isOurs(path) ? (gapOf(to) ?? unstored) : "private";
    if (gap === "closed" && gapOf(to) === undefined) actions.set(path, { path, from, to: folderVersion(OWN), stamp });
    else if (!gap) actions.set(path, { path, from, to, stamp });
    else {
      const why = gap === "rebuildable" || gap === "special" ? "skipped" : "not_covered";
      leave(path, {
        why,
        reason: `it is ${from === null ? "gone and " : ""}not covered, as ${explainGap(gap, limits)}`,
      });
    }
  }

  /** With force, a missing folder is made, also in the place of a file or a symlink. */
  const hasFolder = (path: string): boolean => {
    if (!isInside(path) || isFolder(outcome(path))) return true;
    const { version: from = null, stamp = "" } = tree.get(path) ?? {};
    if (!wish.force || gapOf(from) || !hasFolder(parentOf(path))) return false;
    actions.set(path, { path, from, to: folderVersion({ ...OWN, mode: 0o755 }), stamp });
    return true;
  };
  for (const { path, to } of await parentsFirst(session, actions.values())) {
    if (to !== null && !hasFolder(parentOf(path)))
      leave(path, { why: "changed", reason: "its folder was removed or replaced after the command" });
    await pace.step();
  }

  for (const { path, from, to } of (await parentsFirst(session, actions.values())).reverse()) {
    if (!isCoveredFolder(from) || isFolder(to)) continue;
    for (const { name } of tree.children(path)) {
      await pace.step();
      const child = `${path}/${name}`;
      if (outcome(child) === null) continue;
      const isHarmless = to === null && left.get(child)?.why === "skipped";
      leave(path, { why: isHarmless ? "skipped" : "changed", reason: "it holds something that stays" });
      if (!isHarmless) break;
    }
  }
  return { actions: await parentsFirst(session, actions.values()), left: [...left.values()] };
}

const OWN = { mode: 0o700, uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };

/** A parent's path is shorter than its child's. Unlike a sort, this can pause. */
async function parentsFirst({ pace }: Session, actions: Iterable<Action>): Promise<Action[]> {
  const byLength: Action[][] = [];
  for (const action of actions) {
    byLength[action.path.length] ??= [];
    byLength[action.path.length]?.push(action);
    await pace.step();
  }
  return byLength.flat();
}
