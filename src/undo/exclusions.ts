import { existsSync } from "node:fs";
import { isWithin } from "../base/paths.ts";
import type { Directory } from "../ffi/directory.ts";
import { realPath } from "../ffi/real-path.ts";
import type { Profile } from "../state/profile.ts";
import { nameOf, parentOf, toBytePath } from "./paths.ts";

const PROFILE_DIRECTORY = /^\.(openclaw(-[a-z0-9][a-z0-9_-]*)?|clawdbot)$/;
/** To open these, macOS asks the owner, for each app in turn. */
const OTHER_APPS_DATA =
  process.platform === "darwin"
    ? ["Library/Containers", "Library/Group Containers", "Music/Music", "Pictures/Photos Library.photoslibrary"]
    : [];
const FRESH_MS = 1000;
const MARKS_OF_REBUILDABLE = ["CACHEDIR.TAG", "pyvenv.cfg"];

export function isRebuildable(name: string, folder: Directory): boolean {
  return name === "node_modules" || MARKS_OF_REBUILDABLE.some((mark) => folder.status(mark)?.kind === "file");
}

/** The path as given, and where its symlinks lead. */
function spellings(path: string): string[] {
  try {
    return [path, existsSync(path) ? realPath(path) : path].map(toBytePath);
  } catch {
    return [toBytePath(path)];
  }
}

/** What is never stored and never restored: every profile's state directory, and the paths to skip. */
export class PrivatePaths {
  private static latest: { profile: Profile; skip: string; atMs: number; paths: PrivatePaths } | undefined;
  private readonly homes: Set<string>;
  private readonly paths: Set<string>;

  constructor(profile: Profile, skip: readonly string[]) {
    const { home, openclawHome, stateDir, profileDir, hostDir, configPath } = profile;
    this.homes = new Set([home, openclawHome].flatMap(spellings));
    const others = OTHER_APPS_DATA.map((name) => `${home}/${name}`);
    this.paths = new Set([stateDir, profileDir, hostDir, configPath, ...others, ...skip].flatMap(spellings));
  }

  /** `skip` is a JSON list. Resolving it costs more than a small checkpoint, so a burst of commands shares the result. */
  static of(profile: Profile, skip: string): PrivatePaths {
    const { latest } = PrivatePaths;
    const atMs = performance.now();
    if (latest?.profile === profile && latest.skip === skip && atMs - latest.atMs < FRESH_MS) return latest.paths;
    PrivatePaths.latest = { profile, skip, atMs, paths: new PrivatePaths(profile, JSON.parse(skip) as string[]) };
    return PrivatePaths.latest.paths;
  }

  has(path: string): boolean {
    return this.paths.has(path) || (this.homes.has(parentOf(path)) && PROFILE_DIRECTORY.test(nameOf(path)));
  }

  /** Whether it is private, or lies in something private at or below `folder`. */
  hides(path: string, folder: string): boolean {
    for (let at = path; at !== "" && isWithin(at, folder); at = parentOf(at)) if (this.has(at)) return true;
    return false;
  }

  /** The agent's workspace lies in a state directory, and is no state. */
  hidesFolder(folder: string): boolean {
    for (let at = folder; at !== ""; at = parentOf(at)) {
      if (this.has(at)) return true;
      if (/^workspace(-|$)/.test(nameOf(at)) && this.has(parentOf(at))) return false;
    }
    return false;
  }
}
