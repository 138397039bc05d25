import { isWithin } from "../../base/paths.ts";
import { HISTORY_NAME, KEY_FOLDERS, type KnownPlaces } from "./known.ts";
import type { OpenClawPlaces } from "./openclaw.ts";
import { type Found, Survey } from "./survey.ts";

/** Never renewed, since the system's files do not move. */
const system = new Survey();

/** Every secret store and state directory, with links followed. `home` is real. */
export function findSecrets(survey: Survey, home: string, known: KnownPlaces, openclaw: OpenClawPlaces): Found[] {
  const stores = [...known.secrets(), ...survey.list(home, HISTORY_NAME), ...openclaw.secrets(survey)];
  const linkedKeys = KEY_FOLDERS.flatMap((folder) => known.at(folder))
    .flatMap((folder) => survey.list(folder).map((path) => survey.find(path)))
    .filter(({ links }) => links.length > 0)
    .filter(({ stat }) => stat?.isDirectory() || (stat?.isFile() && !(stat.mode & 0o111)));
  const all = [
    ...stores.map((path) => survey.find(path)),
    ...known.systemSecrets().map((path) => system.find(path)),
    ...linkedKeys,
  ];
  // History is often switched off with a link to /dev/null.
  return all.filter(({ real }) => !isWithin(home, real) && !isWithin(real, "/dev"));
}

/** Leaves out each path that lies in another. */
export function outermostOf(paths: readonly string[]): string[] {
  const kept: string[] = [];
  // With its slash, a folder sorts right before all that is in it.
  for (const path of paths.map((each) => `${each}/`).sort()) {
    const last = kept.at(-1);
    if (!last || !path.startsWith(last)) kept.push(path);
  }
  return kept.map((path) => path.slice(0, -1));
}
