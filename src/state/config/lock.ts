import { rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod/mini";
import { codeOf, Failure } from "../../base/failure.ts";
import { checkJson } from "../../base/schema.ts";
import { lockDirectory } from "../files/directory-lock.ts";
import { readText } from "../files/text.ts";

const WAIT_MS = 5000;
const RETRY_MS = 25;
/** A lock names its owner just after it is created. One that still does not was left by a crash. */
const UNNAMED_MS = 2000;

const ownerSchema = z.object({ pid: z.int().check(z.positive()) });

/** Takes turns with OpenClaw's own writer, whose lock is a file beside the config that names its process. */
export function lockConfig(configPath: string): Disposable {
  const path = `${configPath}.lock`;
  using held = new DisposableStack();
  // Keeps two of our processes from both clearing one abandoned lock.
  held.use(lockDirectory(dirname(configPath)));
  const deadline = performance.now() + WAIT_MS;
  while (!tryCreate(path)) {
    if (performance.now() > deadline)
      throw new Failure("config_busy", `Another program is editing ${configPath}. Try again, or remove ${path}.`);
    if (isAbandoned(path)) rmSync(path, { force: true });
    else Bun.sleepSync(RETRY_MS);
  }
  held.defer(() => rmSync(path, { force: true }));
  return held.move();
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
  try {
    process.kill(owner.value.pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}
