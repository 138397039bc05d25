import * as z from "zod/mini";
import { type Command, command, type DeviceContext } from "../command.ts";
import { clamp, clampDuration, recordVideo } from "../media.ts";
import { displayAt, screenIndexSchema } from "./frame.ts";
import { whileUnlocked } from "./lock.ts";

const schema = z.object({
  screenIndex: screenIndexSchema,
  format: z.optional(z.literal("mp4")),
  durationMs: z._default(z.number(), 10_000),
  fps: z._default(z.number(), 10),
  includeAudio: z._default(z.boolean(), false),
});

export function screenRecord({ desktop: { screen }, profile }: DeviceContext): Command | undefined {
  const record = screen?.record?.bind(screen);
  if (!screen || !record) return undefined;
  return command({
    name: "screen.record",
    effect: "reads-screen",
    schema,
    run: ({ screenIndex, includeAudio, ...asked }, call) =>
      whileUnlocked(screen, async (locked) => {
        const signal = AbortSignal.any([call.signal, locked]);
        const display = await displayAt(screen, screenIndex);
        const timing = { durationMs: clampDuration(asked.durationMs), fps: clamp(asked.fps, 1, 60) };
        const video = await recordVideo(profile, (path) => record({ display, ...timing, includeAudio, path }, signal))
          // The reason for the abort says more than the killed recorder's own error.
          .finally(() => signal.throwIfAborted());
        return { ...video, ...timing, screenIndex };
      }),
  });
}
