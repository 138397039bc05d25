// Reads the files that hold policy, so that no moment of a save reads as less policy.

import { existsSync, statSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import type { Profile } from "../profile.ts";
import { changedWithin, nearestEntry } from "./absence.ts";
import { cachedFromFiles, type ReadFile } from "./cache.ts";
import { ONLY_COMMENTS } from "./json5.ts";
import { mayReturn, recall, sight } from "./sightings.ts";
import { MAX_TEXT_BYTES, readText } from "./text.ts";
import { blocking, eventually, isServing, NotYet, RETURN_MS, willRetry } from "./waiting.ts";
import { FileWatcher } from "./watcher.ts";

/** A file that changed this recently may be only partly written. */
const WRITING_MS = 300;

function mayBePartial(path: string, withinMs = WRITING_MS): boolean {
  try {
    const stat = statSync(path);
    return stat.isFile() && stat.size <= MAX_TEXT_BYTES && changedWithin(stat, withinMs);
  } catch (error) {
    return codeOf(error) === "ENOENT" && mayReturn(path);
  }
}

function emptiness(path: string): string {
  return `${path} is empty. Write {} in it, or delete it.`;
}

function brokenLink(missing: string): string | undefined {
  const { path, stat } = nearestEntry(missing);
  return stat ? undefined : `${path} is a link to nothing. Restore its target, or delete the link.`;
}

/** Throws NotYet in the moments of a save in which the file is missing or has no content yet. */
function readBetweenSaves(profile: Profile, path: string, read: ReadFile): string | undefined {
  const text = read(path);
  if (text === undefined) {
    recall(profile, path);
    if (mayReturn(path)) throw new NotYet("invalid_file", brokenLink(path) ?? `${path} is being replaced. Try again.`);
    return undefined;
  }
  sight(profile, path);
  // An owner may comment everything out, but a save may also have got no further than its first comment.
  if (ONLY_COMMENTS.test(text) && mayBePartial(path, text.trim() ? RETURN_MS : WRITING_MS))
    throw new NotYet("invalid_file", emptiness(path));
  return text;
}

function readPolicyText(profile: Profile, path: string, read: ReadFile): string | undefined {
  const text = readBetweenSaves(profile, path, read);
  const problem = text === undefined ? brokenLink(path) : text.trim() === "" && emptiness(path);
  if (problem) throw new Failure("invalid_file", problem);
  return text;
}

/** For a file such as .env, of which any part is valid: only its age tells that it is whole. */
export function readWhenWhole(profile: Profile, path: string): string | undefined {
  const text = readText(path);
  if (text === undefined) recall(profile, path);
  else sight(profile, path);
  if (mayBePartial(path)) throw new NotYet("invalid_file", `${path} is being written. Try again.`);
  return text;
}

/** An edit that began in the middle of another program's save would drop all that the file holds. */
export async function saveEnded(profile: Profile, path: string): Promise<void> {
  await eventually(() => readBetweenSaves(profile, path, readText));
}

/**
 * As `cachedFromFiles`, for JSON5 files of policy; `readOther` is for any other file. In the middle of a save, a caller
 * that can wait does so, as every verdict does. Any other gets the last value, or an error.
 */
export function cachedPolicy<T>(
  profile: Profile,
  load: (read: ReadFile, readOther: ReadFile) => T,
  readFile?: ReadFile,
): () => T {
  let last: { value: T } | undefined;
  const current = cachedFromFiles((read) => {
    const paths: string[] = [];
    try {
      return load((path) => {
        paths.push(path);
        return readPolicyText(profile, path, read);
      }, read);
    } catch (error) {
      if (error instanceof NotYet) throw error;
      if (!paths.some((path) => mayBePartial(path))) last = undefined;
      else if (isServing() && willRetry()) throw new NotYet("invalid_file", messageOf(error));
      throw error;
    }
  }, readFile);
  return () => {
    try {
      last = { value: blocking(current) };
    } catch (error) {
      if (!(error instanceof NotYet && last && isServing() && !willRetry())) throw error;
    }
    return last.value;
  };
}

/** Notes these files as soon as they appear, since the first command to need one may come in the middle of a save. */
export function lookOutFor(profile: Profile, paths: readonly string[], onTouch?: () => void): Disposable {
  const look = (): void => {
    for (const path of paths) if (existsSync(path)) sight(profile, path);
  };
  const watcher = new FileWatcher(look, (path) => {
    sight(profile, path);
    onTouch?.();
  });
  for (const path of paths) {
    watcher.add(path);
    recall(profile, path);
  }
  look();
  return { [Symbol.dispose]: () => watcher.close() };
}
