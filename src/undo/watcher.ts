import { readFileSync, statfsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { isWithin } from "../base/paths.ts";
import type { Directory, Status } from "../ffi/directory.ts";
import { IN, Inotify } from "../ffi/inotify.ts";

const WRITES = IN.MODIFY | IN.CLOSE_WRITE;
const NAMES = IN.CREATE | IN.DELETE | IN.MOVED_FROM | IN.MOVED_TO;
const CLOSES = IN.CLOSE_WRITE | IN.CLOSE_NOWRITE;
const FOLDER_EVENTS = WRITES | NAMES | CLOSES | IN.ATTRIB | IN.OPEN;
const FILE_EVENTS = WRITES | IN.ATTRIB;
/** More than a full queue takes. Events that come faster than we read count as an overflow. */
const MAX_READS = 64;
/** The last watches are kept for folders, each of which spares more. */
const SHARE_FOR_FILES = 0.98;
/** Beyond this, one pass through the folder is quicker than going to each path. */
const MAX_UNWATCHED = 5000;
/** Nothing tells us of a new mount, so a command this long after the last full scan makes another. */
const TRUST_MS = 600_000;
/** ext4, XFS, Btrfs, tmpfs, F2FS, ZFS, overlayfs and bcachefs. On others, files change without this kernel's knowledge. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x1021994, 0xf2f52010, 0x2fc12fc1, 0x794c7630, 0xca451a4e];

/** "status" trusts a file's stamp and stays out of a folder. "inside" enters folders. "content" also reads a file. */
export type Look = "status" | "inside" | "content";

/**
 * Knows which paths may have changed. A folder's watch misses a write through a hard link from elsewhere, so each file
 * has a watch too. No watch sees a write to mapped memory, so a file that somebody holds open is looked at every time,
 * and so is whatever could get no watch.
 */
export class Watcher {
  private readonly paths = new Map<number, string>();
  private readonly changed = new Map<string, Look>();
  private readonly unwatched = new Set<string>();
  private readonly held = new Map<string, { opens: number; written: boolean }>();
  private readonly scannedAt = new Map<string, number>();
  private readonly localDevices = new Map<number, boolean>();

  private constructor(
    private readonly inotify: Inotify,
    private readonly maxWatches: number,
  ) {}

  /** Undefined where there is no inotify. It leaves a quarter of the user's watches to other programs. */
  static open(maxWatches?: number): Watcher | undefined {
    const inotify = Inotify.open();
    return inotify && new Watcher(inotify, maxWatches ?? userWatches() * 0.75);
  }

  /** What to look at in a folder, parents first, or undefined if all of it must be scanned. */
  take(folder: string, mayBeStale: boolean): [string, Look][] | undefined {
    this.drain();
    const looks = new Map<string, Look>();
    for (const path of this.unwatched)
      if (isWithin(path, folder) && looks.set(path, "inside").size > MAX_UNWATCHED) break;
    if (looks.size > MAX_UNWATCHED) {
      looks.clear();
      looks.set(folder, "inside");
    }
    for (const path of this.held.keys()) if (isWithin(path, folder) && !looks.has(path)) looks.set(path, "status");
    for (const [path, look] of this.changed) {
      if (!isWithin(path, folder)) continue;
      if (look !== "status" || !looks.has(path)) looks.set(path, look);
      this.changed.delete(path);
    }
    const age = Date.now() - (this.scannedAt.get(folder) ?? Number.NaN);
    if (age < TRUST_MS || (mayBeStale && age >= 0)) return [...looks].sort(([a], [b]) => (a < b ? -1 : 1));
    // A scan trusts stamps, so these are kept for a look of their own after it.
    for (const [path, look] of looks) if (look === "content") this.changed.set(path, look);
    this.scannedAt.set(folder, Date.now());
    return undefined;
  }

  /** After this, the folder and those that overlap it are scanned in full. */
  distrust(folder: string): void {
    for (const other of this.scannedAt.keys())
      if (isWithin(other, folder) || isWithin(folder, other)) this.scannedAt.delete(other);
  }

  /** Gives up the watches outside these folders. */
  keepOnly(folders: readonly string[]): void {
    const dropped = [...this.scannedAt.keys()].filter((folder) => !folders.includes(folder));
    if (dropped.length === 0) return;
    for (const folder of dropped) this.scannedAt.delete(folder);
    const isKept = (path: string): boolean => folders.some((folder) => isWithin(path, folder));
    // `note` removes a watch that it does not know, when that next reports something.
    for (const [watch, path] of this.paths) if (!isKept(path)) this.paths.delete(watch);
    for (const known of [this.changed, this.unwatched, this.held])
      for (const path of known.keys()) if (!isKept(path)) known.delete(path);
  }

  /** Call it before listing the folder. True if its events have not been reaching us under this path. */
  watchFolder(directory: Directory, path: string, { device }: Status): boolean {
    if (!this.localDevices.has(device))
      this.localDevices.set(
        device,
        LOCAL_FILE_SYSTEMS.includes(statfsSync(`/proc/self/fd/${directory.fd}`).type >>> 0),
      );
    const watch = this.localDevices.get(device) ? this.add(directory, ".", FOLDER_EVENTS, 1) : undefined;
    if (watch === undefined) {
      this.unwatched.add(path);
      return true;
    }
    const isNew = this.unwatched.delete(path) || this.paths.get(watch) !== path;
    this.paths.set(watch, path);
    return isNew;
  }

  /** False for a file that has no watch and would get none, so that its stamp is all there is to check. */
  needsAttention(path: string): boolean {
    return this.paths.size < this.maxWatches * SHARE_FOR_FILES || !this.unwatched.has(path) || this.held.has(path);
  }

  /** Call it before taking the file's status. Then say what that was with `settle`. */
  watchFile(directory: Directory, name: string, path: string): number | undefined {
    if (!this.needsAttention(path)) return undefined;
    return this.add(directory, name, FILE_EVENTS, SHARE_FOR_FILES);
  }

  settle(path: string, watch: number | undefined, { links, device }: Status): void {
    const isTaken = watch !== undefined && links > 1 && (this.paths.get(watch) ?? path) !== path;
    if (watch === undefined || isTaken || !this.localDevices.get(device)) this.unwatched.add(path);
    else this.unwatched.delete(path);
    if (watch !== undefined && !isTaken) this.paths.set(watch, path);
  }

  /** Only the first write to a mapped page shows in a file's stamp. After one, the stamp is no guide until it is closed. */
  mayBeMapped(path: string, stampChanged: boolean): boolean {
    const held = this.held.get(path);
    if (held && stampChanged) held.written = true;
    return held?.written ?? false;
  }

  /** Finds the files that were mapped for writing before we saw them opened. */
  async findMapped(folder: string): Promise<void> {
    const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name));
    const maps = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/maps`, "latin1").catch(() => "")));
    for (const text of maps.filter((map) => map.includes(folder))) {
      for (const [, path = ""] of text.matchAll(/^\S+ .w.s [^/\n]*(\/.*)$/gm))
        if (isWithin(path, folder)) this.held.set(path, { opens: this.held.get(path)?.opens ?? 1, written: true });
    }
  }

  gone(path: string): void {
    this.unwatched.delete(path);
    this.held.delete(path);
  }

  /** Call it now and then during long work, so that the kernel's queue does not overflow. */
  drain(): void {
    if (!this.inotify.drain((watch, mask, name) => this.note(watch, mask, name), MAX_READS)) this.scannedAt.clear();
  }

  close(): void {
    this.inotify.close();
  }

  private add(directory: Directory, name: string, events: number, share: number): number | undefined {
    const watch = this.inotify.add(directory.fd, name, events);
    if (watch === undefined || this.paths.has(watch) || this.paths.size < this.maxWatches * share) return watch;
    this.inotify.remove(watch);
    return undefined;
  }

  private note(watch: number, mask: number, name: string): void {
    if (mask & (IN.Q_OVERFLOW | IN.UNMOUNT)) this.scannedAt.clear();
    const watched = this.paths.get(watch);
    if (watched === undefined) return void (mask & IN.IGNORED || this.inotify.remove(watch));
    const path = name ? `${watched}/${name}` : watched;
    if (mask & IN.IGNORED) this.paths.delete(watch);
    if (mask & (WRITES | NAMES | IN.IGNORED)) this.changed.set(path, "content");
    else if (mask & IN.ATTRIB && !this.changed.has(path)) this.changed.set(path, "status");
    if (!name || mask & IN.ISDIR || !(mask & (IN.OPEN | CLOSES))) return;
    const held = this.held.get(path) ?? { opens: 0, written: false };
    held.opens += mask & IN.OPEN ? 1 : -1;
    if (held.opens > 0) this.held.set(path, held);
    else this.held.delete(path);
  }
}

function userWatches(): number {
  try {
    return Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8"));
  } catch {
    // Without /proc no watch can be added either.
    return 0;
  }
}
