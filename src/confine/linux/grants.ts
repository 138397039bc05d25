// Landlock only allows. To keep a path out, each of its siblings is granted, and none of its parents.
import { type BigIntStats, lstatSync, readdirSync } from "node:fs";
import { mayRead, mayWrite, withParents } from "../access.ts";
import type { Limits } from "../limits.ts";

/** A folder's time stamp may not move for a change that comes this soon after the last. */
const CLOCK_TICK_MS = 20;

/** The rest of /dev is closed, since a disk or a keyboard can be read there. */
const DEVICES = "null zero full random urandom tty ptmx pts shm dri kfd dxg nvidiactl nvidia-uvm"
  .split(" ")
  .concat(Array.from({ length: 8 }, (_, card) => `nvidia${card}`))
  .map((name) => `/dev/${name}`);

function statOf(path: string): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch {
    // Beneath a file, or in a folder that is closed to us.
    return undefined;
  }
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => (folder === "/" ? `/${name}` : `${folder}/${name}`));
  } catch {
    return [];
  }
}

/** The paths to grant as the files are now, and whether that has since changed. */
export class Grants {
  /** Besides the writable ones. */
  readonly readable: string[];
  readonly writable: string[];
  /** The folders that are granted entry by entry, each with its time stamp if that can be relied on. */
  readonly #split = new Map<string, bigint | undefined>();
  readonly #entries = new Map<string, string[]>();
  /** A rule belongs to a file, and not to its name. */
  readonly #inodes = new Map<string, bigint | undefined>();
  readonly #roots: string[];

  constructor(given: Limits) {
    const limits = { ...given, hidden: [...given.hidden, "/dev"], writable: [...given.writable, ...DEVICES] };
    const named = new Set(
      [limits.writable, limits.readOnly, limits.hidden, limits.visible].flat().flatMap(withParents),
    );
    this.#roots = [...given.writable, ...given.visible];
    for (const root of this.#roots) this.#inodes.set(root, statOf(root)?.ino);
    this.writable = this.#cover(named, (path) => mayWrite(limits, path));
    const writable = new Set(this.writable);
    this.readable = this.#cover(named, (path) => mayRead(limits, path)).filter((path) => !writable.has(path));
  }

  /** Whether something has appeared, or has gone and taken its rule along, perhaps into a hidden folder. */
  areStale(): boolean {
    const differs = (path: string): boolean => statOf(path)?.ino !== this.#inodes.get(path);
    for (const [folder, stamp] of this.#split) {
      if (stamp !== undefined && stamp === statOf(folder)?.ctimeNs) continue;
      this.#stamp(folder);
      if (![...entriesOf(folder), ...(this.#entries.get(folder) ?? [])].some(differs)) continue;
      this.#split.set(folder, undefined);
      return true;
    }
    return this.#roots.some(differs);
  }

  #stamp(folder: string): void {
    const stat = statOf(folder);
    this.#split.set(folder, stat && Date.now() - Number(stat.ctimeMs) > CLOCK_TICK_MS ? stat.ctimeNs : undefined);
  }

  /** `named` has each path of the limits with its parents, to reach through a folder that cannot be listed. */
  #cover(named: Set<string>, allows: (path: string) => boolean): string[] {
    const allowed = new Set([...named].filter(allows));
    const mixed = new Set([...named].filter((path) => !allowed.has(path)).flatMap(withParents));
    return [...allowed].flatMap((path) => {
      if (!mixed.has(path)) return path;
      const stat = statOf(path);
      if (stat?.isDirectory()) return this.#list(path).filter((entry) => !named.has(entry));
      return stat?.isFile() ? path : [];
    });
  }

  #list(folder: string): string[] {
    return this.#entries.getOrInsertComputed(folder, () => {
      this.#stamp(folder);
      const entries = entriesOf(folder);
      for (const entry of entries) if (!this.#inodes.has(entry)) this.#inodes.set(entry, statOf(entry)?.ino);
      return entries;
    });
  }
}
