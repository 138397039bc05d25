import { expandHome } from "./profile.ts";
import type { State } from "./state.ts";

const FALLBACK_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** Ours, then the `exec.path` setting. A relative entry is left out: it would mean another program after each `cd`. */
export function searchPathOf({ env, settings, profile }: State): string {
  const extra = settings.current()["exec.path"].map((dir) => expandHome(dir, profile.home));
  const dirs = [...(env.PATH || FALLBACK_PATH).split(":"), ...extra];
  return [...new Set(dirs.filter((dir) => dir.startsWith("/")))].join(":") || FALLBACK_PATH;
}
