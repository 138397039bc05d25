import { existsSync } from "node:fs";
import { Failure } from "../../base/failure.ts";
import { runCommand } from "../../process/run.ts";
import type { Environment } from "../../state/profile.ts";
import type { Recording } from "../desktop.ts";

/** Beyond the recording's own length. */
const FINISH_TIMEOUT_MS = 30_000;
const SOUND_CHECK_TIMEOUT_MS = 5000;
/** What the speakers play, never the microphone. */
const SYSTEM_SOUND = ["-f", "pulse", "-i", "@DEFAULT_MONITOR@"];
const QUIET = ["-nostdin", "-v", "error"];
/** H.264 in 4:2:0 needs even sides. */
const H264 = ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p"];
const MP4 = ["-movflags", "+faststart", "-f", "mp4", "-y"];

export async function recordScreen(
  ffmpeg: string,
  env: Environment,
  { display, durationMs, fps, includeAudio, path }: Recording,
  signal: AbortSignal,
): Promise<{ hasAudio: boolean }> {
  const run = (args: string[], timeoutMs: number) =>
    runCommand({ argv: [ffmpeg, ...QUIET, ...args], cwd: "/", env, timeoutMs, signal });
  const hasAudio =
    includeAudio &&
    hasSoundServer(env) &&
    (await run([...SYSTEM_SOUND, "-t", "0.01", "-f", "null", "-"], SOUND_CHECK_TIMEOUT_MS)).exitCode === 0;

  const { x, y, width, height } = display.bounds;
  const area = ["-video_size", `${width}x${height}`, "-i", `${env.DISPLAY}+${x},${y}`];
  const picture = ["-f", "x11grab", "-framerate", `${fps}`, ...area];
  const sound = hasAudio ? [...SYSTEM_SOUND, "-c:a", "aac", "-ac", "1", "-ar", "44100", "-b:a", "96k"] : [];
  // A length shorter than one frame would give a file with no picture.
  const file = ["-t", `${Math.max(durationMs / 1000, 1 / fps)}`, ...MP4, `file:${path}`];
  const args = [...picture, ...sound, ...H264, ...file];
  const { exitCode, stderr, timedOut } = await run(args, durationMs + FINISH_TIMEOUT_MS);
  if (exitCode === 0) return { hasAudio };
  const cause = timedOut ? "it did not finish in time" : stderr.trim().split("\n").slice(-3).join(" ");
  throw new Failure("record_failed", `ffmpeg could not record the screen: ${cause}`);
}

export function hasSoundServer(env: Environment): boolean {
  return Boolean(env.PULSE_SERVER) || existsSync(`${env.XDG_RUNTIME_DIR}/pulse/native`);
}
