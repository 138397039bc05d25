// A host keeps its snapshots, but local execution ends with each command. So `see` leaves a note, and the next command
// reads the window again and checks that the id still names the same element.
import { join } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../../base/failure.ts";
import { checkJson } from "../../base/schema.ts";
import { readText, writePrivateFile } from "../../state/files/text.ts";
import type { Profile } from "../../state/profile.ts";
import { idOrQuery } from "../element-finder.ts";
import type { BridgeClient } from "./client.ts";
import type { Reply, SeenElement } from "./replies.ts";

const LIFETIME_MS = 600_000;

const noteSchema = z.object({
  snapshotId: z.string(),
  windowID: z.int(),
  takenAt: z.number(),
  marks: z.array(z.string()),
});

export type Aim = { snapshotId?: string; elementId?: string };
type Detection = Reply<"elementDetection">;

const notePath = (profile: Profile): string => join(profile.hostDir, "bridge-snapshot.json");

/** Hashed, so that no text of another app is left on disk. */
function markOf({ id, type, label, bounds }: SeenElement): string {
  return Bun.hash(JSON.stringify([id, type, label, bounds])).toString(36);
}

export function elementsOf({ elements }: Detection): SeenElement[] {
  return Object.values(elements).flat();
}

export function inspect(client: BridgeClient, windowContext: object): Promise<Detection> {
  return client.call("inspectAccessibilityTree", { windowContext }, "elementDetection");
}

export function noteSnapshot(profile: Profile, seen: Detection): void {
  const { snapshotId, metadata } = seen;
  const marks = elementsOf(seen).map(markOf);
  const note = { snapshotId, windowID: metadata.windowContext?.windowID, takenAt: Date.now(), marks };
  writePrivateFile(notePath(profile), JSON.stringify(note));
}

/** Gives the id of a new snapshot in which `elementId` means what it did in the noted one. A target given by its text needs no snapshot. */
export async function renewSnapshot(client: BridgeClient, profile: Profile, wanted: Aim): Promise<string | undefined> {
  const id = wanted.elementId && idOrQuery(wanted.elementId).kind === "elementId" ? wanted.elementId : undefined;
  if (!id && !wanted.snapshotId) return undefined;
  const read = checkJson(noteSchema, readText(notePath(profile)) ?? "");
  const note = read.ok && Date.now() - read.value.takenAt < LIFETIME_MS ? read.value : undefined;
  if (!note || (wanted.snapshotId ?? note.snapshotId) !== note.snapshotId)
    throw new Failure("snapshot_not_found", 'There is no such snapshot. Run "openclaw-mac bridge see".');
  const seen = await inspect(client, { windowID: note.windowID });
  const isSame = (element: SeenElement): boolean => element.id === id && note.marks.includes(markOf(element));
  if (!id || elementsOf(seen).some(isSame)) return seen.snapshotId;
  throw new Failure("snapshot_stale", 'That element is not there, or has changed. Run "openclaw-mac bridge see".');
}
