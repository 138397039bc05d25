import * as z from "zod/mini";
import { type NodeCommand, nodeCommand } from "../command.ts";
import { type DeviceContext, requirePermission } from "../context.ts";
import { clamp, clampDuration, recordVideo } from "../media.ts";
import { CameraAccess } from "./access.ts";
import { ptzCommands } from "./ptz.ts";

const DEFAULT_WIDTH = 1600;
/** Models refuse a picture whose base64 is over 5 MB. */
const MAX_PHOTO_BYTES = (5_000_000 / 4) * 3;
const SHRINK = 0.8;

const number = z.nullish(z.number());
const choice = { facing: z.nullish(z.enum(["front", "back"])), deviceId: z.nullish(z.string()) };
const snapSchema = z.object({
  ...choice,
  maxWidth: number,
  quality: number,
  delayMs: number,
  format: z.nullish(z.enum(["jpg", "jpeg"])),
});
const clipSchema = z.object({
  ...choice,
  durationMs: number,
  includeAudio: z.nullish(z.boolean()),
  format: z.nullish(z.literal("mp4")),
});

async function photoOf(picture: Uint8Array, maxWidth: number, quality: number, signal: AbortSignal) {
  const source = await new Bun.Image(picture).metadata();
  for (let factor = 1; ; factor *= SHRINK) {
    signal.throwIfAborted();
    const width = Math.ceil(Math.min(maxWidth, source.width) * factor);
    const height = Math.max(Math.round((source.height * width) / source.width), 1);
    const image = new Bun.Image(picture).resize(width, height);
    const jpeg = await image.jpeg({ quality: Math.ceil(quality * Math.sqrt(factor) * 100) }).bytes();
    if (jpeg.length < MAX_PHOTO_BYTES) return { base64: jpeg.toBase64(), width, height };
  }
}

export function cameraCommands(context: DeviceContext): NodeCommand[] {
  const access = new CameraAccess(context);

  const list = nodeCommand("camera.list", "camera", z.object({}), async (_params, { signal }) => ({
    devices: await access.cameras().list(signal),
  }));

  const snap = nodeCommand("camera.snap", "camera", snapSchema, (params, { signal }) =>
    access.use(params, signal, async (camera, cameras) => {
      const picture = await cameras.snap(camera, Math.round(clamp(params.delayMs ?? 2000, 0, 10_000)), signal);
      const maxWidth = params.maxWidth && params.maxWidth >= 1 ? Math.floor(params.maxWidth) : DEFAULT_WIDTH;
      const photo = await photoOf(picture, maxWidth, clamp(params.quality ?? 0.9, 0.05, 1), signal);
      return { format: params.format ?? "jpg", ...photo };
    }),
  );

  const clip = nodeCommand("camera.clip", "camera", clipSchema, (params, { signal }) =>
    access.use(params, signal, async (camera, cameras) => {
      const durationMs = clampDuration(params.durationMs ?? 3000);
      const includeAudio = params.includeAudio ?? true;
      // A camera from the settings brings its own sound.
      if (includeAudio && camera.deviceType !== "ffmpeg") await requirePermission(context.desktop, "microphone");
      const video = await recordVideo((path) => cameras.clip({ camera, durationMs, includeAudio, path }, signal));
      return { ...video, durationMs };
    }),
  );

  const capturing = [list, snap, clip].map((command) => ({ ...command, offered: () => access.offered() }));
  return [...capturing, ...ptzCommands(context, access)];
}
