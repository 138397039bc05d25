import { escapeForDisplay } from "../../base/display.ts";
import { Places } from "../../confine/places.ts";
import type { State } from "../../state/state.ts";
import { catchUp } from "../../undo/catch-up.ts";
import { recordedGaps, type Uncovered } from "../../undo/coverage.ts";
import { fromBytePath, toBytePath } from "../../undo/paths.ts";
import type { Store } from "../../undo/store/store.ts";
import { isTerminal } from "../output.ts";

const PROGRESS_MS = 1000;

/** Makes the checkpoint of each folder that has none, with progress on a terminal. Gives what is not covered in them all. */
export async function coverFolders(state: State, store: Store, folders: readonly string[]): Promise<Uncovered[]> {
  if (!state.settings.current()["undo.enabled"])
    return folders.map((path) => ({ path, reason: "the setting undo.enabled is off" }));
  if (folders.length === 0) return [];
  const paths = folders.map(toBytePath);
  return store.use(async (session) => {
    const first = paths.filter((path) => !session.tree.folder(path)?.complete);
    const progress = first.length > 0 && isTerminal(2) ? await progressOnTerminal() : undefined;
    for (const path of first) {
      const shown = escapeForDisplay(fromBytePath(path));
      progress?.start(`Making the first checkpoint of ${shown}`);
      let shownAt = performance.now();
      const onProgress = (_folder: string, entries: number): void => {
        if (performance.now() - shownAt < PROGRESS_MS) return;
        shownAt = performance.now();
        progress?.info(`${entries.toLocaleString("en")} files so far`);
      };
      const skip = new Places(state).limits(undefined).hidden;
      const failed = await catchUp(session, [path], { skip, strict: true, onProgress });
      if (!failed.has(path)) progress?.success(`Changes in ${shown} can now be undone`);
    }
    return [...new Map(paths.flatMap((path) => recordedGaps(session, path)).map((gap) => [gap.path, gap])).values()];
  });
}

async function progressOnTerminal(): Promise<import("consola").ConsolaInstance> {
  return (await import("consola")).createConsola({ level: 3, stdout: process.stderr, formatOptions: { date: false } });
}
