// AVFoundation and IOKit can raise an exception or block, so all camera work is done by a child of this binary.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type * as z from "zod/mini";
import { Failure, relayed } from "../../../base/failure.ts";
import { Capture } from "../../../process/capture.ts";
import { type Supervised, spawnSupervised } from "../../../process/supervisor.ts";
import type { Camera, Cameras, DesktopContext } from "../../desktop.ts";
import { linuxCameras } from "../../linux/camera/cameras.ts";
import { CAMERA_CHILD, type CameraRequest, RESULTS, replySchema } from "../media/wire.ts";

const DEFAULTS = {
  argv: [process.execPath, CAMERA_CHILD],
  /** On top of the time that the picture or clip itself takes. */
  patienceMs: 30_000,
  /** A gimbal may park when its stream stops, so one stream spans a command's read, writes and read-back. */
  lingerMs: 1000,
};

class Child {
  private readonly process: Supervised<"pipe", "pipe", "pipe">;
  private readonly replies: AsyncIterator<string>;
  private readonly complaints = new Capture();
  private readonly complained: Promise<void>;

  constructor(argv: string[], env: DesktopContext["env"]) {
    this.process = spawnSupervised(argv, { cwd: "/", env, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
    this.replies = createInterface({ input: Readable.from(this.process.stdout) })[Symbol.asyncIterator]();
    this.complained = this.process.stderr.pipeTo(new WritableStream({ write: (bytes) => this.complaints.add(bytes) }));
  }

  async ask<T>(request: CameraRequest, result: z.ZodMiniType<T>, timeoutMs: number, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    const deadline = AbortSignal.timeout(timeoutMs);
    const giveUp = AbortSignal.any([signal, deadline]);
    giveUp.addEventListener("abort", this.process.stop);
    const { stdin } = this.process;
    // A write fails only if the child has died, which the end of its replies reports.
    Promise.try(() => Promise.all([stdin.write(`${JSON.stringify(request)}\n`), stdin.flush()])).catch(() => {});
    const line = await this.replies.next().finally(() => giveUp.removeEventListener("abort", this.process.stop));
    signal.throwIfAborted();
    if (deadline.aborted) throw new Failure("camera_failed", `The camera did not answer within ${timeoutMs} ms.`);
    if (line.done) throw await this.death();
    const reply = replySchema.parse(JSON.parse(line.value));
    if ("error" in reply) throw relayed(reply.error.code, reply.error.message);
    return result.parse(reply.result);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.process.stop();
  }

  private async death(): Promise<Failure> {
    const [{ exitCode, signal }] = await Promise.all([this.process.exited, this.complained]);
    const lines = this.complaints.text().trim().split("\n");
    const words = lines.find((line) => line.includes("uncaught exception")) ?? lines.at(-1);
    return new Failure("camera_failed", `The camera's process ended with ${signal ?? exitCode}. ${words}`.trim());
  }
}

export function macCameras(context: DesktopContext, options: Partial<typeof DEFAULTS> = {}): Cameras {
  const { argv, patienceMs, lingerMs } = { ...DEFAULTS, ...options };
  // Without Linux's devices, these are the cameras of `camera.inputs`.
  const inputs = linuxCameras(context);
  const inputsOf = (camera: Camera): Cameras | undefined => (camera.deviceType === "ffmpeg" ? inputs : undefined);
  const streaming = new Map<string, { child: Child; timer: Timer }>();

  async function once<T>(request: CameraRequest, result: z.ZodMiniType<T>, lastsMs: number, signal: AbortSignal) {
    await using child = new Child(argv, context.env);
    return await child.ask(request, result, lastsMs + patienceMs, signal);
  }

  async function steer<T>(request: CameraRequest & { id: string }, result: z.ZodMiniType<T>, signal: AbortSignal) {
    const { child, timer } = streaming.get(request.id) ?? { child: new Child(argv, context.env), timer: undefined };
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
