import { chmodSync, linkSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf } from "./failure.ts";

export interface Replacement {
  mode?: number;
  /** Asked once the new content is on disk. False leaves the file as it is. */
  onlyIf?(): boolean;
  /** Fails with EEXIST if there is a file already. */
  exclusive?: boolean;
}

/** A draft's name ends in its writer's pid. The first release put only a UUID there. */
const DRAFT = /^(?:(.*)\.)?(?:draft-[\da-f]{8}-(\d+)|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\.tmp$/;

/** Replaces a file in one step, so a crash leaves the old content or the new. A link at `path` is replaced, not followed. */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  { mode = 0o600, onlyIf, exclusive }: Replacement = {},
): boolean {
  sweepDrafts(dirname(path), basename(path));
  const draft = `${path}.draft-${crypto.randomUUID().slice(0, 8)}-${process.pid}.tmp`;
  try {
    writeFileSync(draft, content, { flag: "wx", mode: 0o600, flush: true });
    chmodSync(draft, mode);
    if (onlyIf?.() === false) return false;
    (exclusive ? linkSync : renameSync)(draft, path);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}

export function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Removes the drafts that killed writers left in a folder. Unless the folder is ours alone, give the file's `name`. */
export function sweepDrafts(directory: string, name?: string): void {
  try {
    for (const entry of readdirSync(directory, { withFileTypes: true })) {
      const [isDraft, of, writer] = DRAFT.exec(entry.name) ?? [];
      if (!isDraft || !entry.isFile() || (name !== undefined && of !== name)) continue;
      if (!writer || hasEnded(Number(writer))) rmSync(join(directory, entry.name), { force: true });
    }
  } catch {
    // A folder that is missing or closed to us is for its next write to report.
  }
}
