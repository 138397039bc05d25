import { closeSync } from "node:fs";
import { codeOf, Failure } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import { Directory, type Status, statusOf } from "../ffi/directory.ts";
import { isRebuildable, type PrivatePaths } from "./exclusions.ts";
import { formatBytes } from "./limits.ts";
import { depthBelow, nameOf, parentOf } from "./paths.ts";
import type { Session } from "./store/store.ts";
import type { Entry } from "./store/tree.ts";
import {
  fileVersion,
  folderVersion,
  type Gap,
  gapOf,
  gapVersion,
  hashOf,
  isCoveredFolder,
  isFolder,
  linkVersion,
  type Version,
} from "./version.ts";
import type { Look, Watcher } from "./watcher.ts";

/** A second write within a tick of the file system's clock leaves the same times. Some clocks tick in whole seconds. */
const FINE_TICK_MS = 25;
const COARSE_TICK_MS = 2500;
const MAX_REREAD_BYTES = 16 * 2 ** 20;
const STEP_EVERY = 16;
const DRAIN_EVERY = 512;
const MAX_ATTEMPTS = 5;

export interface ScanOptions {
  folder: string;
  privatePaths: PrivatePaths;
  watcher: Watcher | undefined;
  /** No checkpoint has been through the folder yet. */
  isFirst: boolean;
  /** Fail at a limit. Otherwise a command's changes are at stake, and as much as can be is recorded. */
  strict: boolean;
  onChange(path: string, before: Version, after: Version, changedAtMs: number): void;
  onProgress?(entries: number): void;
  /** Whether an undo has put this folder back, which was covered whatever marks it holds. */
  mustCover(path: string): boolean;
  /** Whether this is the half-written file of an undo that was killed. */
  isLeftover(name: string): boolean;
}

const changedAtMs = (status: Status): number => status.changedSeconds * 1000 + status.changedNanoseconds / 1e6;
const stampOf = (status: Status): string => `${status.written} ${status.changedSeconds}.${status.changedNanoseconds}`;

/** A stamp that is too young to be trusted never matches, so its file is read again. */
function stampToKeep(status: Status): string {
  const tickMs = status.changedNanoseconds === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
  return stampOf(status) + (Date.now() - changedAtMs(status) < tickMs ? "?" : "");
}

const isDenied = (error: unknown): boolean => ["EACCES", "EPERM"].includes(codeOf(error) ?? "");
/** What was there a moment ago has gone, or is of another kind. */
export const isDisplaced = (error: unknown): boolean =>
  ["ENOENT", "ENOTDIR", "ELOOP", "EINVAL", "ENXIO", "ESTALE"].includes(codeOf(error) ?? "");

/** One path under inspection. What is `silent` is seen for the first time, and is nobody's change. */
interface Place {
  directory: Directory;
  name: string;
  path: string;
  known: Entry | undefined;
  look: Look;
  silent: boolean;
}

/** Brings the tree up to date with one allowed folder, and reports each difference. */
export class Scanner {
  private entries = 0;
  private readonly listed = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly options: ScanOptions,
  ) {}

  async run(): Promise<void> {
    const { folder, watcher, isFirst, strict } = this.options;
    if (isFirst) watcher?.distrust(folder);
    let looks = watcher?.take(folder, !strict);
    if (!looks) await watcher?.findMapped(folder);
    // Nothing reports that a folder above has been moved, so the folder itself is always looked at.
    await this.lookAt(folder, looks ? "status" : "inside");
    if (!looks && watcher) {
      this.listed.clear();
      looks = watcher.take(folder, true)?.filter(([, look]) => look === "content");
    }
    for (const [path, look] of looks ?? []) {
      if (look === "content" || !this.listed.has(parentOf(path))) await this.lookAt(path, look);
      await this.session.pace.step();
    }
  }

  private async lookAt(path: string, look: Look): Promise<void> {
    const { tree } = this.session;
    const { folder, watcher } = this.options;
    if (path !== folder) {
      const parent = tree.get(parentOf(path))?.version ?? null;
      if (!isCoveredFolder(parent)) {
        watcher?.gone(path);
        // It may have lost its mark.
        if (gapOf(parent) === "rebuildable") await this.lookAt(parentOf(path), "status");
        return;
      }
    }
    const known = tree.get(path);
    let directory: Directory;
    try {
      directory = Directory.open(parentOf(path));
    } catch (error) {
      if (!isDisplaced(error) && (path === folder || !isDenied(error))) throw error;
      return path === folder ? this.forget(path, known, null) : this.lookAt(parentOf(path), "inside");
    }
    using _open = directory;
    try {
      await this.visit({ directory, name: nameOf(path), path, known, look, silent: false });
    } catch (error) {
      if (path === folder || !isDenied(error)) throw error;
      await this.lookAt(parentOf(path), "inside");
    }
  }

  private count(): void {
    const { limits } = this.session;
    const { strict, watcher, onProgress } = this.options;
    if (++this.entries > limits.entries && strict)
      throw new Failure("too_large", `it holds more than ${limits.entries.toLocaleString("en")} files`);
    if (this.entries % DRAIN_EVERY === 0) {
      watcher?.drain();
      onProgress?.(this.entries);
    }
  }

  /** The common case of a scan, settled without a promise. */
  private isPlainlyUnchanged({ directory, name, path, known }: Place): boolean {
    const { watcher, privatePaths } = this.options;
    if (!hashOf(known?.version ?? null) || watcher?.needsAttention(path) || privatePaths.has(path)) return false;
    const status = directory.status(name);
    return status !== undefined && known?.stamp === stampOf(status);
  }

  private async visit(place: Place): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.inspect(place);
        return await this.session.pace.step();
      } catch (error) {
        if (!isDisplaced(error) || attempt === MAX_ATTEMPTS) throw error;
        place.known = this.session.tree.get(place.path);
      }
    }
  }

  private async inspect(place: Place): Promise<void> {
    const { directory, name, path, known } = place;
    const { folder, privatePaths, watcher, isLeftover } = this.options;
    if (isLeftover(name) && directory.status(name)) directory.remove(name);
    const status = directory.status(name);
    if (!status) return this.forget(path, known, null, place.silent);
    if (path === folder ? privatePaths.hidesFolder(path) : privatePaths.has(path))
      return this.replace({ ...place, silent: true }, status, gapVersion("private"));
    if (status.kind === "folder") return this.inspectFolder(place, status);
    if (status.kind === "file") return this.inspectFile(place, status);
    watcher?.gone(path);
    return this.replace(
      place,
      status,
      status.kind === "link" ? linkVersion(directory.readLink(name)) : gapVersion("special"),
    );
  }

  private async inspectFile(place: Place, first: Status): Promise<void> {
    const { directory, name, path, known, look } = place;
    const { blobs, limits } = this.session;
    const { watcher, strict } = this.options;
    let status = first;
    if (watcher) {
      watcher.settle(path, watcher.watchFile(directory, name, path), first);
      // A write may have come before the watch.
      status = directory.status(name) ?? first;
    }
    const isSame = known?.stamp === stampOf(status) && gapOf(known.version) !== "full";
    const mayBeMapped = watcher?.mayBeMapped(path, !known?.stamp.startsWith(stampOf(status)));
    if (isSame && look !== "content" && !(mayBeMapped && status.size <= MAX_REREAD_BYTES)) return;
    const skip = (gap: Gap): Promise<void> => this.replace(place, status, gapVersion(gap, status), stampToKeep(status));

    let fd: number;
    try {
      fd = directory.read(name);
    } catch (error) {
      if (isDenied(error)) return skip("unreadable");
      throw error;
    }
    try {
      status = statusOf(fd);
      if (status.kind !== "file") throw Object.assign(new Error("a file keeps being replaced"), { code: "ESTALE" });
      if (status.size > limits.fileBytes) return await skip("large");
      const stamp = stampToKeep(status);
      const content = await blobs.keep(fd, status.size, limits.storeBytes);
      if (content) return await this.replace(place, status, fileVersion(status, content.size, content.hash), stamp);
      if (strict && known?.version !== gapVersion("full", status))
        throw new Failure("too_large", `the store of checkpoints has reached ${formatBytes(limits.storeBytes)}`);
      return await skip("full");
    } finally {
      closeSync(fd);
    }
  }

  private async inspectFolder(place: Place, status: Status): Promise<void> {
    const { name, path, known, look } = place;
    const { folder, watcher, isFirst } = this.options;
    const before = known?.version ?? null;
    if (depthBelow(path, folder) > this.session.limits.depth) return this.replace(place, status, gapVersion("deep"));
    using open = new DisposableStack();
    let directory: Directory;
    try {
      directory = open.use(place.directory.enter(name));
      directory.checkReadable();
    } catch (error) {
      if (!isDenied(error)) throw error;
      if (path === folder && this.options.strict) throw new Failure("unreadable_file", "it cannot be read");
      return this.replace(place, status, gapVersion("closed"));
    }
    const isNewlyWatched = watcher?.watchFolder(directory, path, status);
    // What was covered stays covered, whatever mark a command puts there.
    const maySkip = path !== folder && (before === null || gapOf(before) === "rebuildable" || isFirst);
    if (maySkip && isRebuildable(name, directory) && !this.isNeeded(path) && !this.options.mustCover(path))
      return this.replace({ ...place, silent: place.silent || isFolder(before) }, status, gapVersion("rebuildable"));

    // What comes to light in a folder that was not covered is not new. The folder is noted last, in case we are stopped.
    const isRevealed = !isCoveredFolder(before) && (isFolder(before) || gapOf(before) === "private");
    if (!isRevealed) this.note(place, status, { version: folderVersion(status), stamp: "" });
    if (look !== "status" || isNewlyWatched || !isCoveredFolder(before))
      await this.list(directory, path, place.silent || isRevealed);
    if (isRevealed) this.note(place, status, { version: folderVersion(status), stamp: "" });
  }

  /** Whether another allowed folder's checkpoint rests on what is recorded here. */
  private isNeeded(path: string): boolean {
    const { tree } = this.session;
    return (
      isCoveredFolder(tree.get(path)?.version ?? null) &&
      tree.folders().some((other) => other.complete && (isWithin(other.path, path) || isWithin(path, other.path)))
    );
  }

  private async list(directory: Directory, folder: string, silent: boolean): Promise<void> {
    const { tree, pace } = this.session;
    const missing = new Map<string, Entry>();
    for (const child of tree.children(folder)) {
      if (missing.set(child.name, child).size % STEP_EVERY === 0) await pace.step();
    }
    const seen = new Set<string>();
    for (const name of directory.names()) {
      if (seen.has(name)) continue;
      seen.add(name);
      const place: Place = {
        directory,
        name,
        path: `${folder}/${name}`,
        known: missing.get(name),
        look: "inside",
        silent,
      };
      this.count();
      if (!this.isPlainlyUnchanged(place)) await this.visit(place);
      missing.delete(name);
      if (this.entries % STEP_EVERY === 0) await pace.step();
    }
    for (const [name, known] of missing) await this.forget(`${folder}/${name}`, known, null, silent);
    this.listed.add(folder);
  }

  /** Notes something that has no covered children. */
  private async replace(place: Place, status: Status, version: string, stamp = ""): Promise<void> {
    if (isCoveredFolder(place.known?.version ?? null))
      await this.forgetChildren(place.path, gapOf(version) === "closed" ? gapVersion("unseen") : null, place.silent);
    this.note(place, status, { version, stamp });
  }

  private note({ path, known, silent }: Place, status: Status, entry: Entry): void {
    if (known?.version === entry.version && known.stamp === entry.stamp) return;
    this.session.tree.set(path, entry);
    if (!silent) this.report(path, known?.version ?? null, entry.version, changedAtMs(status));
  }

  private async forget(path: string, known: Entry | undefined, after: Version, silent = false): Promise<void> {
    this.options.watcher?.gone(path);
    if (!known) return;
    if (isCoveredFolder(known.version)) await this.forgetChildren(path, after, silent);
    this.session.tree.delete(path);
    if (!silent) this.report(path, known.version, after, 0);
    await this.session.pace.step();
  }

  private async forgetChildren(folder: string, after: Version, silent: boolean): Promise<void> {
    for (const child of this.session.tree.children(folder))
      await this.forget(`${folder}/${child.name}`, child, after, silent);
  }

  private report(path: string, before: Version, after: Version, atMs: number): void {
    if (before !== after && !(gapOf(before) === "private" && after !== null))
      this.options.onChange(path, before, after, atMs);
  }
}
