import * as z from "zod/mini";
import { type Command, command, type DeviceContext } from "../command.ts";
import { clamp } from "../media.ts";
import { choiceSchema, useCamera } from "./access.ts";

const DEFAULT_WIDTH = 1600;
/** Models refuse a picture whose base64 is over 5 MB. */
const MAX_PHOTO_BYTES = (5_000_000 / 4) * 3;
const SHRINK = 0.8;

const number = z.nullish(z.number());
const schema = z.extend(choiceSchema, {
  maxWidth: number,
  quality: number,
  delayMs: number,
  format: z.nullish(z.enum(["jpg", "jpeg"])),
});

export const cameraSnap = ({ desktop }: DeviceContext): Command =>
  command({
    name: "camera.snap",
    effect: "uses-camera",
    schema: schema,
    unsupported: !desktop.cameras,
    run: (params, { signal }) =>
      useCamera(desktop, params, signal, async (camera, cameras) => {
        const picture = await cameras.snap(camera, Math.round(clamp(params.delayMs ?? 2000, 0, 10_000)), signal);
        const maxWidth = params.maxWidth && params.maxWidth >= 1 ? Math.floor(params.maxWidth) : DEFAULT_WIDTH;
        const photo = await photoOf(picture, maxWidth, clamp(params.quality ?? 0.9, 0.05, 1), signal);
        return { format: params.format ?? "jpg", ...photo };
      }),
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
