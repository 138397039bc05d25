import { lstat, mkdir, mkdtempDisposable, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Profile } from "../state/profile.ts";

/** No capture takes this long, so a crash has left it. */
const ABANDONED_AFTER_MS = 10 * 60_000;

/** A folder for one capture's files. It lies in the state directory, since confined commands can use the temporary one. */
export async function captureFolder({ hostDir }: Profile): Promise<AsyncDisposable & { path: string }> {
  const parent = join(hostDir, "captures");
  await mkdir(parent, { recursive: true, mode: 0o700 });
  for (const path of (await readdir(parent)).map((name) => join(parent, name))) {
    const found = await lstat(path).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs > ABANDONED_AFTER_MS) await rm(path, { recursive: true, force: true });
  }
  return mkdtempDisposable(join(parent, "capture-"));
}
