import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { DirectoryWatch } from "../../base/watch.ts";
import { realPath } from "../../ffi/real-path.ts";
import { mayReturn } from "./sightings.ts";

/** An editor saves in several steps, and may empty the file first. */
const SETTLE_MS = 100;

/** Tells of changes to files that may not exist yet, be replaced by a rename, or be symbolic links. */
export class FileWatcher {
  private readonly paths = new Set<string>();
  private readonly directories = new Map<string, DirectoryWatch>();
  private timer: Timer | undefined;
  private closed = false;

  /** `onTouch` is told at once of a file that is made, changed or removed. */
  constructor(
    private readonly onChange: () => void,
    private readonly onTouch?: (path: string) => void,
  ) {}

  /** Call it before reading the file, so that no change falls in between. */
  add(path: string): void {
    if (this.closed || this.paths.has(path)) return;
    this.paths.add(path);
    this.arm(path);
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    this.disarm();
  }

  private arm(path: string): void {
    try {
      this.watchEntry(path);
      if (existsSync(path)) this.watchEntry(realPath(path));
    } catch (error) {
      log.warn(`Cannot watch ${path}, so an edit applies only at the next status request: ${messageOf(error)}`);
    }
  }

  private watchEntry(path: string): void {
    let entry = path;
    while (!existsSync(dirname(entry))) entry = dirname(entry);
    const directory = dirname(entry);
    const onEvent = (name?: string): void => {
      if (name && this.onTouch) this.touched(join(directory, name));
      this.settle();
    };
    this.directories.getOrInsertComputed(directory, () => new DirectoryWatch(directory, onEvent)).add(basename(entry));
  }

  private touched(entry: string): void {
    if (this.paths.has(entry)) this.onTouch?.(entry);
    else if (!this.closed) {
      // A folder above them has come or gone, and its files may do the same before it settles.
      this.rearm();
      for (const path of this.paths) if (existsSync(path)) this.onTouch?.(path);
    }
  }

  /** A directory may have appeared or been replaced, or a link may lead elsewhere now. */
  private rearm(): void {
    this.disarm();
    for (const path of this.paths) this.arm(path);
  }

  private settle(): void {
    if (this.closed) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.rearm();
      if ([...this.paths].some((path) => !existsSync(path) && mayReturn(path))) this.settle();
      else this.onChange();
    }, SETTLE_MS);
  }

  private disarm(): void {
    for (const watch of this.directories.values()) watch.close();
    this.directories.clear();
  }
}
