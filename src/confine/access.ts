import { isWithin } from "../base/paths.ts";
import type { Limits } from "./limits.ts";

export function isBeneath(path: string, folder: string): boolean {
  return path !== folder && isWithin(path, folder);
}

export function withParents(path: string): string[] {
  const all = [path];
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) all.push(path.slice(0, end));
  return path === "/" ? all : [...all, "/"];
}

/** A runner asks about hundreds of paths as it starts, and the hidden ones are as many. */
const sets = new WeakMap<readonly string[], ReadonlySet<string>>();

/** The length of the most specific of `paths` that covers `path`, or 0. */
function closeness(paths: readonly string[], path: string): number {
  if (paths.length === 0) return 0;
  const set = sets.getOrInsertComputed(paths, () => new Set(paths));
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1))
    if (set.has(path.slice(0, end))) return end;
  return set.has("/") ? 1 : 0;
}

/** Of two lists that name the same path, `visible` beats `hidden`, and `hidden` and `readOnly` beat `writable`. */
export function mayRead(limits: Limits, path: string): boolean {
  const hidden = closeness(limits.hidden, path);
  return closeness(limits.visible, path) >= hidden || closeness(limits.writable, path) > hidden;
}

export function mayWrite(limits: Limits, path: string): boolean {
  const writable = closeness(limits.writable, path);
  if (writable <= closeness(limits.readOnly, path)) return false;
  const hidden = closeness(limits.hidden, path);
  return writable > hidden || (writable === hidden && closeness(limits.visible, path) === hidden);
}

/** Landlock lets nothing be created directly in a folder that has a protected path beneath it. */
export function isWhollyWritable(limits: Limits, folder: string): boolean {
  const inner = [...limits.hidden, ...limits.readOnly].filter((path) => isBeneath(path, folder));
  return [folder, ...inner].every((path) => mayWrite(limits, path));
}
