import { existsSync } from "node:fs";
import { SHARED_PROGRAM_DIRECTORIES, userProgramDirectories } from "../policy/program-directories.ts";
import { expandHome, type Profile } from "./profile.ts";
import type { State } from "./state.ts";

const FALLBACK_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** Looked for once, as upstream does, so that no command pays for those that are missing. */
const installed = new WeakMap<Profile, string[]>();

/**
 * Ours, the `exec.path` setting, and last the package managers' directories, which so take no name from another program.
 * A relative entry is left out: it would mean another program after each `cd`.
 */
export function searchPathOf({ env, settings, profile }: State): string {
  const extra = settings.current()["exec.path"].map((dir) => expandHome(dir, profile.home));
  const given = [...(env.PATH || FALLBACK_PATH).split(":"), ...extra].filter((dir) => dir.startsWith("/"));
  const found = installed.getOrInsertComputed(profile, () =>
    [...SHARED_PROGRAM_DIRECTORIES, ...userProgramDirectories(profile.home, env)].filter(existsSync),
  );
  return [...new Set([...(given.length > 0 ? given : FALLBACK_PATH.split(":")), ...found])].join(":");
}
