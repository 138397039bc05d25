import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { mayRead, mayWrite } from "../access.ts";
import type { Limits } from "../limits.ts";

export type Access = "hidden" | "read" | "write";

/** What a confined command may do with a real path. */
export function accessTo(path: string, lists: Omit<Limits, "network">): Access {
  const limits = { ...lists, network: false };
  if (mayWrite(limits, path)) return "write";
  return mayRead(limits, path) ? "read" : "hidden";
}

const SYSTEM =
  /^\/(bin|boot|dev|etc|lib\w*|nix|proc|run|sbin|snap|sys|usr(?!\/(local\/)?src\/.)|var(?!\/(www|home)\/.)|opt\/(homebrew|local)|System|Library|Applications|private)(\/|$)|^\/(home|Users|Volumes|media|mnt|opt|srv|root)$|^\/(home|Users)\/[^/]+$/;
/** On a Mac, /var is a link to /private/var. */
const isSystem = (folder: string): boolean => SYSTEM.test(folder.replace(/^\/private(?=\/var\/)/, ""));
/** Folders of the home that hold the settings of every program. */
const SETTINGS = /^\/(\.config|\.local|\.local\/share|\.cache|Library|Library\/(Application Support|Preferences))$/;

/** Whether we may suggest a real folder to the owner. They can still allow others by hand. */
export function isOfferable(folder: string, home: string, limits: Limits): boolean {
  if (isWithin(home, folder) || limits.hidden.some((path) => isWithin(folder, path))) return false;
  return home !== "/" && isWithin(folder, home) ? !SETTINGS.test(folder.slice(home.length)) : !isSystem(folder);
}

/** Whether a folder is plainly one of work: none of the system or of programs, and with nothing hidden above or beneath. */
export function isPlainFolder(folder: string, { hidden, readOnly }: Limits): boolean {
  if (folder === "/" || isSystem(folder) || /\/(\.[^/]+|bin|Library|Applications)(\/|$)/.test(folder)) return false;
  return !readOnly.includes(folder) && !hidden.some((path) => isWithin(folder, path) || isWithin(path, folder));
}

/** The root of the folder's repository or worktree, if `mayOffer` holds all the way up; else the folder. */
export function rootToOffer(start: string, mayOffer: (folder: string) => boolean): string | undefined {
  if (!mayOffer(start)) return undefined;
  for (let folder = start; mayOffer(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
  }
  return start;
}
