import type { Limits } from "./limits.ts";

export function isBeneath(path: string, folder: string): boolean {
  return path !== folder && path.startsWith(folder) && (folder === "/" || path[folder.length] === "/");
}

export function withParents(path: string): string[] {
  const all = [path];
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1)) all.push(path.slice(0, end));
  return path === "/" ? all : [...all, "/"];
}

/** The length of the most specific of `paths` that covers `path`, or 0. */
function closeness(paths: readonly string[], path: string): number {
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1))
    if (paths.includes(path.slice(0, end))) return end;
  return paths.includes("/") ? 1 : 0;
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
