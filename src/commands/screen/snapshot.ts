import * as z from "zod/mini";
import { warnStillHeld } from "../../desktop/input-queue.ts";
import { type Command, command, type DeviceContext } from "../command.ts";
import { unavailable } from "../failure.ts";
import { clamp } from "../media.ts";
import { displayAt, frameId, screenIndexSchema, snapshotSize } from "./frame.ts";
import { followLock } from "./lock.ts";

const DEFAULT_WIDTH = { jpeg: 1600, png: 900 };

const schema = z.object({
  screenIndex: screenIndexSchema,
  format: z._default(z.enum(["jpeg", "png"]), "jpeg"),
  maxWidth: z.optional(z.int().check(z.minimum(1))),
  quality: z._default(z.number(), 0.72),
});

export const screenSnapshot = ({ desktop: { screen }, inputQueue }: DeviceContext): Command | undefined =>
  screen &&
  command({
    name: "screen.snapshot",
    effect: "reads-screen",
    schema,
    attach: (client) => followLock(screen, client, (refusal) => void inputQueue.release(refusal).catch(warnStillHeld)),
    async run({ screenIndex, format, quality, maxWidth = DEFAULT_WIDTH[format] }, { signal }) {
      const display = await displayAt(screen, screenIndex);
      const captured = await screen.capture({ area: display.bounds }, signal);
      const capturedAtMs = Date.now();
      const displayFrameId = frameId(display, maxWidth);
      if (!(await screen.displays()).some((now) => frameId(now, maxWidth) === displayFrameId)) {
        throw unavailable("UNAVAILABLE", "the display changed during the capture. Try again.");
      }
      const { width, height } = snapshotSize(display.bounds, maxWidth);
      // A fifth faster than the default filter, and small text stays legible.
      const image = new Bun.Image(captured).resize(width, height, { filter: "bilinear" });
      const encoded =
        format === "png" ? image.png() : image.jpeg({ quality: Math.round(clamp(quality, 0.05, 1) * 100) });
      const base64 = (await encoded.bytes()).toBase64();
      return { format, base64, displayFrameId, width, height, screenIndex, capturedAtMs };
    },
  });
