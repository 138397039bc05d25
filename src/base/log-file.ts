import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fstatSync,
  mkdirSync,
  openSync,
  renameSync,
  statSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";

export const MAX_LOG_BYTES = 2 * 1024 * 1024;
const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;
/** A folder that is being replaced must not be made anew meanwhile: its policy files would seem deleted. */
const FOLDER_PATIENCE_MS = 2500;
const MAX_HELD_LINES = 200;

/** Where a full log goes, in place of the one before. */
export function olderLogPath(path: string): string {
  return `${path}.1`;
}

/** A private log of bounded size. It is opened for each line, so it may be removed at any time, and it never throws. */
export class LogFile {
  /** Whoever started us sends our stderr to this file, so a line written to both would appear twice. */
  readonly wasStderr: boolean;
  private readonly held: string[] = [];
  private waiting: Timer | undefined;

  constructor(private readonly path: string) {
    this.wasStderr = this.isStderr();
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    } catch {
      // Whatever else needs that folder reports it.
    }
  }

  isStderr(): boolean {
    try {
      const [file, stderr] = [statSync(this.path), fstatSync(2)];
      return file.dev === stderr.dev && file.ino === stderr.ino;
    } catch {
      return false;
    }
  }

  append(line: string): void {
    if (this.held.length < MAX_HELD_LINES) this.held.push(line);
    if (existsSync(dirname(this.path))) this.flush();
    else this.waiting ??= setTimeout(() => this.restoreFolder(), FOLDER_PATIENCE_MS).unref();
  }

  private restoreFolder(): void {
    try {
      // A state directory that has gone is not for its log to bring back.
      mkdirSync(dirname(this.path), { mode: 0o700 });
    } catch {
      // Then it has come back, or the lines are lost.
    }
    this.flush();
  }

  private flush(): void {
    clearTimeout(this.waiting);
    this.waiting = undefined;
    const lines = this.held.splice(0).join("");
    try {
      const size = statSync(this.path, { throwIfNoEntry: false })?.size;
      if (size && size + Buffer.byteLength(lines) > MAX_LOG_BYTES) renameSync(this.path, olderLogPath(this.path));
      const fd = openSync(this.path, APPEND, 0o600);
      using _closing = { [Symbol.dispose]: () => closeSync(fd) };
      const file = fstatSync(fd);
      // launchd makes it readable by everyone.
      if (file.isFile() && file.mode & 0o077) fchmodSync(fd, 0o600);
      writeSync(fd, lines);
    } catch {
      // A full disk must not take the service down with its log.
    }
  }
}
