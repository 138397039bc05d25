import { isWithin } from "../../base/paths.ts";
import type { Limits } from "../limits.ts";

export type Access = "hidden" | "read" | "write";

/** What a confined command may do with a real path. The most specific entry wins, and of equals the stricter. */
export function accessTo(path: string, limits: Omit<Limits, "network">): Access {
  const depth = (list: readonly string[]): number =>
    list.reduce((deepest, each) => (isWithin(path, each) ? Math.max(deepest, each.length) : deepest), 0);
  const [hidden, writable, visible] = [depth(limits.hidden), depth(limits.writable), depth(limits.visible)];
  if (hidden > 0 && hidden >= Math.max(writable, visible)) return "hidden";
  return writable > Math.max(hidden, depth(limits.readOnly)) ? "write" : "read";
}

const SYSTEM =
  /^\/(bin|boot|dev|etc|lib\w*|nix|proc|run|sbin|snap|sys|usr(?!\/(local\/)?src\/.)|var(?!\/(www|home)\/.)|opt\/(homebrew|local)|System|Library|Applications|private)(\/|$)|^\/(home|Users|Volumes|media|mnt|opt|srv|root)$|^\/(home|Users)\/[^/]+$/;
/** Folders of the home that hold the settings of every program. */
const SETTINGS = /^\/(\.config|\.local|\.local\/share|\.cache|Library|Library\/(Application Support|Preferences))$/;

/** Whether we may suggest a real folder to the owner. They can still allow others by hand. */
export function isOfferable(folder: string, home: string, limits: Limits): boolean {
  if (isWithin(home, folder) || limits.hidden.some((path) => isWithin(folder, path))) return false;
  return home !== "/" && isWithin(folder, home) ? !SETTINGS.test(folder.slice(home.length)) : !SYSTEM.test(folder);
}
