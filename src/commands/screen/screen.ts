import * as z from "zod/mini";
import type { Failure } from "../../base/failure.ts";
import type { Display, Screen } from "../../desktop/desktop.ts";
import { warnStillHeld } from "../../desktop/input-queue.ts";
import { type NodeCommand, nodeCommand } from "../command.ts";
import { type DeviceContext, requirePermission, unavailable } from "../context.ts";
import { clamp, clampDuration, recordVideo } from "../media.ts";
import { displayAt, frameId, snapshotSize } from "./frame.ts";
import { followLock, requireUnlocked } from "./lock.ts";

const DEFAULT_WIDTH = { jpeg: 1600, png: 900 };

export const screenIndexSchema = z.optional(z.int().check(z.minimum(0)));
const snapshotSchema = z.object({
  screenIndex: screenIndexSchema,
  format: z._default(z.enum(["jpeg", "png"]), "jpeg"),
  maxWidth: z.optional(z.int().check(z.minimum(1))),
  quality: z._default(z.number(), 0.72),
});
const recordSchema = z.object({
  screenIndex: screenIndexSchema,
  format: z.optional(z.literal("mp4")),
  durationMs: z._default(z.number(), 10_000),
  fps: z._default(z.number(), 10),
  includeAudio: z._default(z.boolean(), false),
});

export function screenCommands({ desktop, inputQueue }: DeviceContext): NodeCommand[] {
  const { screen } = desktop;
  if (!screen) return [];
  const visibleDisplay = async (index: number | undefined): Promise<Display> => {
    await Promise.all([requirePermission(desktop, "screenRecording"), requireUnlocked(screen)]);
    return displayAt(screen, index);
  };
  let nextLock = new AbortController();
  const locked = (refusal: Failure): void => {
    inputQueue.release(refusal).catch(warnStillHeld);
    nextLock.abort(refusal);
    nextLock = new AbortController();
  };

  const snapshot = nodeCommand("screen.snapshot", "screen", snapshotSchema, async (params, { signal }) =>
    takeSnapshot(screen, await visibleDisplay(params.screenIndex), params, signal),
  );
  const commands: NodeCommand[] = [{ ...snapshot, attach: (connection) => followLock(screen, connection, locked) }];

  const record = screen.record?.bind(screen);
  if (!record) return commands;
  return [
    ...commands,
    nodeCommand(
      "screen.record",
      "screen",
      recordSchema,
      async ({ screenIndex, includeAudio, ...asked }, invocation) => {
        const signal = AbortSignal.any([invocation.signal, nextLock.signal]);
        const display = await visibleDisplay(screenIndex);
        const timing = { durationMs: clampDuration(asked.durationMs), fps: clamp(asked.fps, 1, 60) };
        const video = await recordVideo((path) => record({ display, ...timing, includeAudio, path }, signal))
          // Whatever a recorder that was cut short makes of it, this is the cause.
          .finally(() => signal.throwIfAborted());
        return { ...video, durationMs: timing.durationMs, screenIndex };
      },
    ),
  ];
}

async function takeSnapshot(
  screen: Screen,
  display: Display,
  { screenIndex, format, quality, maxWidth = DEFAULT_WIDTH[format] }: z.infer<typeof snapshotSchema>,
  signal: AbortSignal,
): Promise<object> {
  const captured = await screen.capture({ area: display.bounds }, signal);
  const capturedAtMs = Date.now();
  const displayFrameId = frameId(display, maxWidth);
  if (!(await screen.displays()).some((now) => frameId(now, maxWidth) === displayFrameId)) {
    throw unavailable("UNAVAILABLE", "the display changed during the capture. Try again.");
  }
  const { width, height } = snapshotSize(display.bounds, maxWidth);
  // A fifth faster than the default filter, and small text stays legible.
  const image = new Bun.Image(captured).resize(width, height, { filter: "bilinear" });
  const encoded = format === "png" ? image.png() : image.jpeg({ quality: Math.round(clamp(quality, 0.05, 1) * 100) });
  const base64 = (await encoded.bytes()).toBase64();
  return { format, base64, displayFrameId, width, height, screenIndex, capturedAtMs };
}
