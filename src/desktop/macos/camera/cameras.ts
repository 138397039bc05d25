import type * as z from "zod/mini";
import type { Camera, Cameras, DesktopContext } from "../../desktop.ts";
import { linuxCameras } from "../../linux/camera/cameras.ts";
import { CHILD_ARGV, MediaChild, PATIENCE_MS } from "../media/parent.ts";
import { type MediaRequest, RESULTS } from "../media/wire.ts";

const DEFAULTS = {
  argv: CHILD_ARGV,
  patienceMs: PATIENCE_MS,
  /** A gimbal may park when its stream stops, so one stream spans a command's read, writes and read-back. */
  lingerMs: 1000,
};

export function macCameras(context: DesktopContext, options: Partial<typeof DEFAULTS> = {}): Cameras {
  const { argv, patienceMs, lingerMs } = { ...DEFAULTS, ...options };
  // Without Linux's devices, these are the cameras of `camera.inputs`.
  const inputs = linuxCameras(context);
  const inputsOf = (camera: Camera): Cameras | undefined => (camera.deviceType === "ffmpeg" ? inputs : undefined);
  const streaming = new Map<string, { child: MediaChild; timer: Timer }>();

  async function once<T>(request: MediaRequest, result: z.ZodMiniType<T>, lastsMs: number, signal: AbortSignal) {
    await using child = new MediaChild("camera", argv, context.env);
    return await child.ask(request, result, lastsMs + patienceMs, signal);
  }

  async function steer<T>(request: MediaRequest & { id: string }, result: z.ZodMiniType<T>, signal: AbortSignal) {
    const { child, timer } = streaming.get(request.id) ?? {
      child: new MediaChild("camera", argv, context.env),
      timer: undefined,
    };
    streaming.delete(request.id);
    clearTimeout(timer);
    const answer = await child.ask(request, result, patienceMs, signal).catch(async (error: unknown) => {
      await child[Symbol.asyncDispose]();
      throw error;
    });
    const end = (): void => {
      if (streaming.get(request.id)?.child === child) streaming.delete(request.id);
      void child[Symbol.asyncDispose]();
    };
    streaming.set(request.id, { child, timer: setTimeout(end, lingerMs) });
    return answer;
  }

  return {
    list: async (signal) => [
      ...((await inputs?.list(signal)) ?? []),
      ...(await once({ job: "list" }, RESULTS.list, 0, signal)),
    ],

    snap: async (camera, delayMs, signal) =>
      inputsOf(camera)?.snap(camera, delayMs, signal) ??
      Buffer.from(await once({ job: "snap", id: camera.id, delayMs }, RESULTS.snap, delayMs, signal), "base64"),

    // Converting a clip may take as long as recording it.
    clip: ({ camera, ...clip }, signal) =>
      inputsOf(camera)?.clip({ camera, ...clip }, signal) ??
      once({ job: "clip", id: camera.id, ...clip }, RESULTS.clip, 2 * clip.durationMs, signal),

    ptz: {
      read: async (camera, signal) =>
        inputsOf(camera) ? {} : steer({ job: "read", id: camera.id }, RESULTS.read, signal),
      async write({ id }, values, signal) {
        await steer({ job: "write", id, values }, RESULTS.write, signal);
      },
    },
  };
}
