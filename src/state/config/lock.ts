import { rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { codeOf, Failure } from "../../base/failure.ts";
import { hasEnded } from "../../base/replace-file.ts";
import { checkJson } from "../../base/schema.ts";
import { withDirectoryLock } from "../files/directory-lock.ts";
import { readText } from "../files/text.ts";

/** A lock names its owner just after it is created. One that still does not was left by a crash. */
const UNNAMED_MS = 2000;

const ownerSchema = z.object({ pid: z.int().check(z.positive()) });

/** Takes turns with OpenClaw's own writer, whose lock is a file beside the config that names its process. */
export async function withConfigLock(configPath: string, work: () => void): Promise<void> {
  const path = `${configPath}.lock`;
  // The directory's lock keeps two of our processes from both clearing one abandoned lock file.
  const done = await withDirectoryLock(dirname(configPath), () => {
    if (isAbandoned(path)) rmSync(path, { force: true });
    if (!tryCreate(path)) return false;
    try {
      return work();
    } finally {
      rmSync(path, { force: true });
    }
  });
  if (!done)
    throw new Failure("config_busy", `Another program is editing ${configPath}. Try again, or remove ${path}.`);
}

function tryCreate(path: string): boolean {
  try {
    writeFileSync(path, JSON.stringify({ pid: process.pid, createdAt: new Date() }), { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if (codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

function isAbandoned(path: string): boolean {
  const owner = checkJson(ownerSchema, readText(path) ?? "");
  if (!owner.ok) return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > UNNAMED_MS;
  return hasEnded(owner.value.pid);
}
