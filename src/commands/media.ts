import { join } from "node:path";
import { captureFolder } from "../desktop/scratch.ts";
import type { Profile } from "../state/profile.ts";
import { unavailable } from "./failure.ts";

/** As base64, with its envelope, this just fits the Gateway's frame of 25 MiB. */
const MAX_VIDEO_BYTES = 19_600_000;

export function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}

/** Upstream's bounds for the length of a clip or a recording. */
export function clampDuration(durationMs: number): number {
  return clamp(Math.round(durationMs), 250, 60_000);
}

/** Has `record` write an MP4 file in a private directory, which is gone when this settles. */
export async function recordVideo(
  profile: Profile,
  record: (path: string) => Promise<{ hasAudio: boolean }>,
): Promise<{ format: "mp4"; base64: string; hasAudio: boolean }> {
  await using directory = await captureFolder(profile);
  const path = join(directory.path, "video.mp4");
  const facts = await record(path);
  const file = Bun.file(path);
  if (file.size > MAX_VIDEO_BYTES) {
    const problem = `the video has ${file.size} bytes, and at most ${MAX_VIDEO_BYTES} can be sent.`;
    throw unavailable("PAYLOAD_TOO_LARGE", `${problem} Ask for a shorter one.`);
  }
  return { format: "mp4", base64: (await file.bytes()).toBase64(), ...facts };
}
