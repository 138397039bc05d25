import { chmodSync, renameSync, rmSync, writeFileSync } from "node:fs";

export interface Replacement {
  mode?: number;
  /** Asked once the new content is on disk. False leaves the file as it is. */
  onlyIf?(): boolean;
}

/** Replaces a file in one step, so a crash leaves the old content or the new. A link at `path` is replaced, not followed. */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  { mode = 0o600, onlyIf }: Replacement = {},
): boolean {
  const draft = `${path}.${crypto.randomUUID()}.tmp`;
  try {
    writeFileSync(draft, content, { flag: "wx", mode: 0o600, flush: true });
    chmodSync(draft, mode);
    if (onlyIf?.() === false) return false;
    renameSync(draft, path);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}
