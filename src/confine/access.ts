import { dirname } from "node:path";
import type { Limits } from "./limits.ts";

export function isBeneath(path: string, folder: string): boolean {
  return path !== folder && path.startsWith(folder) && (folder === "/" || path[folder.length] === "/");
}

export function withParents(path: string): string[] {
  return path === "/" ? [path] : [path, ...withParents(dirname(path))];
}

/** The length of the most specific of `paths` that covers `path`, or 0. */
function closeness(paths: readonly string[], path: string): number {
  return paths.reduce((best, each) => (each === path || isBeneath(path, each) ? Math.max(best, each.length) : best), 0);
}

/** Of two lists that name the same path, `visible` beats `hidden`, and `hidden` and `readOnly` beat `writable`. */
export function mayRead(limits: Limits, path: string): boolean {
  const hidden = closeness(limits.hidden, path);
  return closeness(limits.visible, path) >= hidden || closeness(limits.writable, path) > hidden;
}

export function mayWrite(limits: Limits, path: string): boolean {
  const writable = closeness(limits.writable, path);
  const hidden = limits.hidden.filter((each) => !limits.visible.includes(each));
  return writable > closeness(limits.readOnly, path) && writable > closeness(hidden, path);
}

/** Landlock lets nothing be created directly in a folder that has a protected path beneath it. */
export function isWhollyWritable(limits: Limits, folder: string): boolean {
  const inner = [...limits.hidden, ...limits.readOnly].filter((path) => isBeneath(path, folder));
  return [folder, ...inner].every((path) => mayWrite(limits, path));
}
