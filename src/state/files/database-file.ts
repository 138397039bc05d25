import { statSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { Absence } from "./absence.ts";
import { kindOf } from "./text.ts";
import { NotYet } from "./waiting.ts";

export function isLockError(error: unknown): boolean {
  return /^SQLITE_(BUSY|LOCKED)/.test(codeOf(error) ?? "");
}

/** The place of a database, where a reset or a restore may put another file at any time. */
export class DatabaseFile {
  private seen = false;
  private absence: Absence | undefined;

  constructor(private readonly path: string) {}

  /** Undefined while there is no file. */
  inode(end: "" | "-wal" | "-shm" | "-journal" = ""): number | undefined {
    const path = this.path + end;
    try {
      const stat = statSync(path, { throwIfNoEntry: false });
      if (stat && !stat.isFile()) throw new Error(`it is ${kindOf(stat)}, not a file. Move it away`);
      if (stat && !end) [this.seen, this.absence] = [true, undefined];
      return stat?.ino;
    } catch (error) {
      throw new Failure("store_unavailable", `Cannot use ${path}: ${messageOf(error)}.`);
    }
  }

  /** SQLite would wait for ever on a named pipe in the place of one of these. */
  checkCompanions(): void {
    for (const end of ["-wal", "-shm", "-journal"] as const) this.inode(end);
  }

  /** Call it while there is no file. Making one now would get in the way of a folder that is being moved into place. */
  awaitReturn(): void {
    if (!this.seen) return;
    this.absence ??= new Absence(this.path);
    if (this.absence.mayEnd()) throw new NotYet("store_unavailable", `${this.path} has just been removed. Try again.`);
    this.seen = false;
  }
}
