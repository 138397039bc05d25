// Which policy files have been seen, so that one that is missing for a moment is not taken for no policy.

import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { Profile } from "../profile.ts";
import { Absence } from "./absence.ts";
import { isServing } from "./waiting.ts";

interface Sighting {
  /** An empty file, which tells a process that starts in the middle of a save. */
  mark: string;
  marked: boolean;
  absence?: Absence;
}

/** For the whole process, since a file has several readers. */
const sightings = new Map<string, Sighting>();

function markOf({ hostDir }: Profile, path: string): string {
  return join(hostDir, "seen", Bun.SHA256.hash(path, "hex").slice(0, 16));
}

/** Only a process that serves requests writes marks: looking at the policy changes nothing. */
function setMark(sighting: Sighting, marked: boolean): void {
  if (!isServing()) return;
  sighting.marked = marked;
  try {
    if (marked) {
      mkdirSync(dirname(sighting.mark), { recursive: true, mode: 0o700 });
      writeFileSync(sighting.mark, "", { mode: 0o600 });
    } else rmSync(sighting.mark, { force: true });
  } catch (error) {
    log.warn(`Cannot note which policy files exist: ${messageOf(error)}`);
  }
}

export function sight(profile: Profile, path: string): void {
  const sighting = sightings.get(path) ?? { mark: markOf(profile, path), marked: false };
  sightings.set(path, sighting);
  sighting.absence = undefined;
  if (!sighting.marked) setMark(sighting, true);
}

/** Takes over what an earlier process saw. */
export function recall(profile: Profile, path: string): void {
  const mark = markOf(profile, path);
  if (!sightings.has(path) && existsSync(mark)) sightings.set(path, { mark, marked: true });
}

export function isExpected(path: string): boolean {
  return sightings.has(path);
}

/** For a file that was just found missing. Once it is false, the file counts as deleted. */
export function mayReturn(path: string): boolean {
  const sighting = sightings.get(path);
  if (!sighting) return false;
  sighting.absence ??= new Absence(path);
  if (sighting.absence.mayEnd()) return true;
  sightings.delete(path);
  setMark(sighting, false);
  return false;
}
