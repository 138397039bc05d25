import { Queue } from "../../base/queue.ts";
import type { Camera, Cameras } from "../../desktop/desktop.ts";
import { type DeviceContext, requirePermission, unavailable, unavailableAs } from "../context.ts";

export interface CameraChoice {
  deviceId?: string | null;
  facing?: "front" | "back" | null;
}

/** The gates before any use of a camera. */
export class CameraAccess {
  private readonly queues = new Map<string, Queue>();

  constructor(private readonly context: DeviceContext) {}

  offered(): boolean {
    return this.context.desktop.cameras !== undefined && this.context.settings()["camera.enabled"];
  }

  cameras(): Cameras {
    if (!this.context.settings()["camera.enabled"]) {
      throw unavailable("CAMERA_DISABLED", "on that computer, run: openclaw-mac settings set camera.enabled true");
    }
    const { cameras } = this.context.desktop;
    if (!cameras) throw unavailable("CAMERA_UNAVAILABLE", "this computer cannot use cameras.");
    return cameras;
  }

  /** A device serves one reader at a time, so calls for the same camera wait for each other. */
  async use<T>(choice: CameraChoice, signal: AbortSignal, job: (camera: Camera, cameras: Cameras) => Promise<T>) {
    const camera = choose(await this.cameras().list(signal), choice);
    return this.queues.getOrInsert(camera.id, new Queue()).run(async () => {
      const cameras = this.cameras();
      await requirePermission(this.context.desktop, "camera");
      return job(camera, cameras).catch(unavailableAs("CAMERA_UNAVAILABLE"));
    }, signal);
  }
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
