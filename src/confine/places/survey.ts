import { lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPath } from "../../ffi/real-path.ts";
import { awaitAccess } from "../../state/files/protected-places.ts";

/** A folder changed this recently could change again without its timestamps showing it. */
const TIMESTAMP_GRAIN_MS = 20;
const MAX_LINKS = 40;

export interface Found {
  /** Where the path leads, whether or not anything is there. */
  readonly real: string;
  /** The links on the way. */
  readonly links: readonly string[];
  readonly stat?: Stats;
}

function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

function stampOf(folder: string): number {
  return attempt(() => statSync(folder, { throwIfNoEntry: false }))?.ctimeMs ?? 0;
}

/** One look at the file system. It remembers the folders that it looked into, and so can tell when it is out of date. */
export class Survey {
  private readonly found = new Map<string, Found>();
  private readonly stamps = new Map<string, number>();
  /** Entries of folders that change all the time, such as /tmp, with the inode that each had. */
  private readonly entries = new Map<string, number | undefined>();

  constructor(private readonly busyFolders: readonly string[] = []) {}

  isCurrent(): boolean {
    for (const [folder, stamp] of this.stamps) if (stampOf(folder) !== stamp) return false;
    for (const [path, identity] of this.entries) if (identityOf(entryAt(path)) !== identity) return false;
    return true;
  }

  /** `path` is absolute and normalised. */
  find(path: string, hops = 0): Found {
    let found = this.found.get(path);
    if (!found) {
      found = this.follow(path, hops);
      this.found.set(path, found);
    }
    return found;
  }

  /** The paths of a folder's entries whose names match. */
  list(folder: string, pattern = /^/): string[] {
    awaitAccess(folder);
    const { real, stat } = this.find(folder);
    if (!stat?.isDirectory()) return [];
    this.watch(real);
    const names = attempt(() => readdirSync(real)) ?? [];
    return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
  }

  private follow(path: string, hops: number): Found {
    if (path === "/") return { real: path, links: [], stat: entryAt(path) };
    const slash = path.lastIndexOf("/");
    const parent = this.find(path.slice(0, slash) || "/", hops);
    const place = (parent.real === "/" ? "" : parent.real) + path.slice(slash);
    if (!parent.stat?.isDirectory()) return { real: place, links: parent.links };
    const isBusy = this.busyFolders.includes(parent.real);
    if (!isBusy) this.watch(parent.real);
    const stat = entryAt(place);
    if (isBusy) this.entries.set(place, identityOf(stat));
    if (!stat) return { real: place, links: parent.links };
    if (!stat.isSymbolicLink()) {
      // A Mac finds a file in any letter case, and its sandbox wants the one on disk.
      const real = process.platform === "darwin" ? attempt(() => realPath(place)) : place;
      return { real: real ?? place, links: parent.links, stat };
    }
    const text = hops < MAX_LINKS ? attempt(() => readlinkSync(place)) : undefined;
    const target = text === undefined ? { real: place, links: [] } : this.find(resolve(parent.real, text), hops + 1);
    return { ...target, links: [...parent.links, place, ...target.links] };
  }

  private watch(folder: string): void {
    if (this.stamps.has(folder)) return;
    const stamp = stampOf(folder);
    this.stamps.set(folder, Math.abs(Date.now() - stamp) > TIMESTAMP_GRAIN_MS ? stamp : Number.NaN);
  }
}

function entryAt(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** A new link may get the inode of the entry that it replaces. */
function identityOf(stat: Stats | undefined): number | undefined {
  return stat?.isSymbolicLink() ? -stat.ctimeMs : stat?.ino;
}
