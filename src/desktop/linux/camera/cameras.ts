import { Failure, messageOf } from "../../../base/failure.ts";
import type { Cameras, DesktopContext } from "../../desktop.ts";
import { findTool, runTool } from "../../tool.ts";
import { linuxPtz } from "./ptz.ts";
import { cameraSources, type Source, sourceOf } from "./sources.ts";

/** On top of the time that the picture or clip itself takes. */
const PATIENCE_MS = 30_000;
const PROTOCOLS = "fd,pipe,crypto,http,https,httpproxy,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt";
/** H.264 needs even sides. At this rate a minute fits in one frame to the Gateway. */
const CLIP_SCALE = "scale='trunc(min(iw,1280)/2)*2':-2";
const CLIP_CODECS = "-c:v libx264 -preset veryfast -maxrate 2M -bufsize 2M -pix_fmt yuv420p -c:a aac -b:a 96k";

/** A URL may hold a password, so it goes in a playlist on stdin, where other users cannot read it. */
function opening({ kind, input, format }: Source): { args: string[]; stdin?: string } {
  if (kind === "v4l2") return { args: ["-f", "v4l2", "-i", input] };
  if (kind !== "url") return { args: [...(format ? ["-f", format] : []), "-i", input] };
  return {
    args: ["-f", "concat", "-safe", "0", "-protocol_whitelist", PROTOCOLS, "-i", "pipe:0"],
    stdin: `file '${input.replaceAll("'", "'\\''")}'\n`,
  };
}

/** A file may be shorter than what is asked of it, or a single picture: its last frame stays. */
function filters({ kind }: Source, last: string): string[] {
  return ["-vf", kind === "file" ? `tpad=stop=-1:stop_mode=clone,${last}` : last];
}

export function linuxCameras(context: DesktopContext): Cameras | undefined {
  const { env } = context;
  const [ffmpeg, ffprobe] = [findTool("ffmpeg", env), findTool("ffprobe", env)];
  if (!ffmpeg || !ffprobe) return undefined;

  const capture = async (source: Source, output: string[], lastsMs: number, signal: AbortSignal): Promise<Buffer> => {
    const { args, stdin } = opening(source);
    const flags = ["-nostdin", "-v", "error", "-abort_on", "empty_output", "-y"];
    const options = { env, signal, stdin, timeoutMs: lastsMs + PATIENCE_MS };
    return runTool([ffmpeg, ...flags, ...args, ...output], options).catch((error: unknown) => {
      signal.throwIfAborted();
      const words = source.kind === "url" ? messageOf(error).replaceAll(source.input, "its URL") : messageOf(error);
      throw new Failure("camera_failed", `${source.camera.name}: ${words.replace(/\w+:\/\/\S+/g, "its URL")}`);
    });
  };

  return {
    list: async () => cameraSources(context).map(({ camera }) => camera),

    async snap(camera, delayMs, signal) {
      const source = sourceOf(context, camera);
      const frame = ["-an", "-ss", `${delayMs}ms`, ...filters(source, "format=bgr24"), "-frames:v", "1"];
      return capture(source, [...frame, "-c:v", "bmp", "-f", "image2pipe", "pipe:1"], delayMs, signal);
    },

    async clip({ camera, durationMs, includeAudio, path }, signal) {
      const source = sourceOf(context, camera);
      // A device has no sound of its own; any other input brings what it has.
      const sound = !includeAudio ? ["-an"] : source.kind === "v4l2" ? ["-f", "pulse", "-i", "default"] : [];
      const video = ["-t", `${durationMs}ms`, ...filters(source, CLIP_SCALE), ...CLIP_CODECS.split(" ")];
      const file = ["-map_metadata", "-1", "-movflags", "+faststart", "-f", "mp4", path];
      await capture(source, [...sound, ...video, ...file], durationMs, signal);
      const query = ["-v", "error", "-select_streams", "a", "-show_entries", "stream=index", "-of", "csv", path];
      const tracks = includeAudio ? await runTool([ffprobe, ...query], { env, signal, timeoutMs: PATIENCE_MS }) : "";
      return { hasAudio: tracks.includes("stream") };
    },

    ptz: linuxPtz(context),
  };
}
