import * as z from "zod/mini";
import { type Call, type Command, command, type DeviceContext } from "../command.ts";
import { requirePermission } from "../effects.ts";
import { clamp, clampDuration, recordVideo } from "../media.ts";
import { camerasOf, choiceSchema, useCamera } from "./access.ts";

const DEFAULT_WIDTH = 1600;
/** Models refuse a picture whose base64 is over 5 MB. */
const MAX_PHOTO_BYTES = (5_000_000 / 4) * 3;
const SHRINK = 0.8;

const number = z.nullish(z.number());
const snapSchema = z.extend(choiceSchema, {
  maxWidth: number,
  quality: number,
  delayMs: number,
  format: z.nullish(z.enum(["jpg", "jpeg"])),
});
const clipSchema = z.extend(choiceSchema, {
  durationMs: number,
  includeAudio: z.nullish(z.boolean()),
  format: z.nullish(z.literal("mp4")),
});

export function cameraCapture({ desktop, profile }: DeviceContext): Command[] {
  const list = async (_params: object, { signal }: Call) => ({ devices: await camerasOf(desktop).list(signal) });

  const snap = (params: z.infer<typeof snapSchema>, { signal }: Call) =>
    useCamera(desktop, params, signal, async (camera, cameras) => {
      const picture = await cameras.snap(camera, Math.round(clamp(params.delayMs ?? 2000, 0, 10_000)), signal);
      const maxWidth = params.maxWidth && params.maxWidth >= 1 ? Math.floor(params.maxWidth) : DEFAULT_WIDTH;
      const photo = await photoOf(picture, maxWidth, clamp(params.quality ?? 0.9, 0.05, 1), signal);
      return { format: params.format ?? "jpg", ...photo };
    });

  const clip = (params: z.infer<typeof clipSchema>, { signal }: Call) =>
    useCamera(desktop, params, signal, async (camera, cameras) => {
      const durationMs = clampDuration(params.durationMs ?? 3000);
      const includeAudio = params.includeAudio ?? true;
      // A camera from the settings has its own sound track, and does not use the microphone.
      if (includeAudio && camera.deviceType !== "ffmpeg") await requirePermission(desktop, "microphone");
      const video = await recordVideo(profile, (path) =>
        cameras.clip({ camera, durationMs, includeAudio, path }, signal),
      );
      return { ...video, durationMs };
    });

  const shared = { effect: "uses-camera", unsupported: !desktop.cameras } as const;
  return [
    command({ ...shared, name: "camera.list", schema: z.object({}), run: list }),
    command({ ...shared, name: "camera.snap", schema: snapSchema, run: snap }),
    command({ ...shared, name: "camera.clip", schema: clipSchema, run: clip }),
  ];
}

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
