// AVFoundation, ScreenCaptureKit and IOKit can raise an exception or block, so a child of this binary uses them.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type * as z from "zod/mini";
import { Failure, relayed } from "../../../base/failure.ts";
import { Capture } from "../../../process/capture.ts";
import { type Supervised, spawnSupervised } from "../../../process/supervisor.ts";
import type { DesktopContext } from "../../desktop.ts";
import { type MediaRequest, replySchema } from "./wire.ts";

export const CHILD_ARGV = [process.execPath, "camera-child"];
/** On top of the time that the picture or video itself takes. */
export const PATIENCE_MS = 30_000;
const CODES = { camera: "camera_failed", recorder: "record_failed" } as const;

export class MediaChild {
  private readonly process: Supervised<"pipe", "pipe", "pipe">;
  private readonly replies: AsyncIterator<string>;
  private readonly complaints = new Capture();
  private readonly complained: Promise<void>;

  constructor(
    private readonly role: keyof typeof CODES,
    argv: string[],
    env: DesktopContext["env"],
  ) {
    this.process = spawnSupervised(argv, { cwd: "/", env, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
    this.replies = createInterface({ input: Readable.from(this.process.stdout) })[Symbol.asyncIterator]();
    this.complained = this.process.stderr.pipeTo(new WritableStream({ write: (bytes) => this.complaints.add(bytes) }));
  }

  async ask<T>(request: MediaRequest, result: z.ZodMiniType<T>, timeoutMs: number, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    const deadline = AbortSignal.timeout(timeoutMs);
    const giveUp = AbortSignal.any([signal, deadline]);
    giveUp.addEventListener("abort", this.process.stop);
    const { stdin } = this.process;
    // A write fails only if the child has died, which the end of its replies reports.
    Promise.try(() => Promise.all([stdin.write(`${JSON.stringify(request)}\n`), stdin.flush()])).catch(() => {});
    const line = await this.replies.next().finally(() => giveUp.removeEventListener("abort", this.process.stop));
    signal.throwIfAborted();
    if (deadline.aborted)
      throw new Failure(CODES[this.role], `The ${this.role} did not answer within ${timeoutMs} ms.`);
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
    return new Failure(
      CODES[this.role],
      `The ${this.role}'s process ended with ${signal ?? exitCode}. ${words}`.trim(),
    );
  }
}
