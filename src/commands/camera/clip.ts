import * as z from "zod/mini";
import { type Command, command, type DeviceContext } from "../command.ts";
import { requirePermission } from "../effects.ts";
import { clampDuration, recordVideo } from "../media.ts";
import { choiceSchema, useCamera } from "./access.ts";

const schema = z.extend(choiceSchema, {
  durationMs: z.nullish(z.number()),
  includeAudio: z.nullish(z.boolean()),
  format: z.nullish(z.literal("mp4")),
});

export const cameraClip = ({ desktop }: DeviceContext): Command =>
  command({
    name: "camera.clip",
    effect: "uses-camera",
    schema: schema,
    unsupported: !desktop.cameras,
    run: (params, { signal }) =>
      useCamera(desktop, params, signal, async (camera, cameras) => {
        const durationMs = clampDuration(params.durationMs ?? 3000);
        const includeAudio = params.includeAudio ?? true;
        // A camera from the settings brings its own sound.
        if (includeAudio && camera.deviceType !== "ffmpeg") await requirePermission(desktop, "microphone");
        const video = await recordVideo((path) => cameras.clip({ camera, durationMs, includeAudio, path }, signal));
        return { ...video, durationMs };
      }),
  });
