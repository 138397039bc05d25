import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";

let root: string | undefined;

/** A new private directory, removed by `removeScratch`. It lies under /tmp because socket paths must be short. */
export function scratchDir(): string {
  root ??= realpathSync(mkdtempSync("/tmp/oc-"));
  return mkdtempSync(join(root, "t"));
}

export function removeScratch(): void {
  if (root) rmSync(root, { recursive: true, force: true });
  root = undefined;
}
