import * as z from "zod/mini";
import { Queue } from "../../base/queue.ts";
import type { Camera, Cameras, Desktop } from "../../desktop/desktop.ts";
import { requirePermission } from "../effects.ts";
import { unavailable, unavailableAs } from "../failure.ts";

export const choiceSchema = z.object({ facing: z.nullish(z.enum(["front", "back"])), deviceId: z.nullish(z.string()) });
type CameraChoice = z.infer<typeof choiceSchema>;

const queues = new Map<string, Queue>();

export function camerasOf({ cameras }: Desktop): Cameras {
  if (cameras) return cameras;
  throw unavailable("CAMERA_UNAVAILABLE", "this computer cannot use cameras.");
}

/** A device serves one reader at a time, so calls for the same camera wait for each other. */
export async function useCamera<T>(
  desktop: Desktop,
  choice: CameraChoice,
  signal: AbortSignal,
  job: (camera: Camera, cameras: Cameras) => Promise<T>,
): Promise<T> {
  const cameras = camerasOf(desktop);
  const camera = choose(await cameras.list(signal), choice);
  return queues.getOrInsert(camera.id, new Queue()).run(async () => {
    await requirePermission(desktop, "camera");
    return job(camera, cameras).catch(unavailableAs("CAMERA_UNAVAILABLE"));
  }, signal);
}

function choose(cameras: Camera[], { deviceId, facing }: CameraChoice): Camera {
  const id = deviceId?.trim();
  const camera = id
    ? cameras.find((candidate) => candidate.id === id)
    : (cameras.find(({ position }) => position === (facing ?? "front")) ?? cameras[0]);
  if (camera) return camera;
  if (id) throw unavailable("CAMERA_DEVICE_NOT_FOUND", `${id}. camera.list gives the ids.`);
  throw unavailable("CAMERA_UNAVAILABLE", "this computer has no camera.");
}
