// On macOS Bun has one FSEvents stream. It makes it anew, a moment later, whenever a watch begins or ends, and it ignores
// the notice that events were dropped. So a watch also compares its entries with how it last saw them.
import { type FSWatcher, lstatSync, watch } from "node:fs";
import { basename, join } from "node:path";

/** Far longer than a new stream takes to start. */
const RECHECK_MS = 1000;

const watches = new Set<DirectoryWatch>();
let timer: Timer | undefined;
let isWanted = false;

/** Has every watch look for what it has missed, a moment from now. */
export function recheckWatches(): void {
  if (watches.size === 0) return;
  isWanted = timer !== undefined;
  timer ??= setTimeout(() => {
    timer = undefined;
    if (isWanted) recheckWatches();
    for (const each of [...watches]) each.recheck();
  }, RECHECK_MS).unref();
}

/** What happens in a folder is not a change of the folder. */
function stampOf(path: string): string {
  try {
    const stat = lstatSync(path, { throwIfNoEntry: false });
    return stat?.isDirectory() ? `${stat.ino}` : `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
  } catch {
    return "unreadable";
  }
}

/** Tells of changes to a directory itself and to some of its entries. Without a name, any of them may have changed. */
export class DirectoryWatch {
  private readonly stamps = new Map<string, string>();
  private readonly watcher: FSWatcher;

  constructor(
    private readonly directory: string,
    private readonly onEvent: (name?: string) => void,
  ) {
    this.watcher = watch(directory, (_event, name) => {
      if (name && this.stamps.has(name)) this.add(name);
      else if (name && name !== basename(directory)) return;
      onEvent(name ?? undefined);
    }).on("error", () => onEvent());
    this.add(".");
    watches.add(this);
    recheckWatches();
  }

  add(name: string): void {
    this.stamps.set(name, stampOf(join(this.directory, name)));
  }

  recheck(): void {
    for (const [name, stamp] of this.stamps) {
      if (!watches.has(this)) return;
      this.add(name);
      if (this.stamps.get(name) !== stamp) this.onEvent(name === "." ? basename(this.directory) : name);
    }
  }

  close(): void {
    this.watcher.close();
    watches.delete(this);
    recheckWatches();
  }
}
