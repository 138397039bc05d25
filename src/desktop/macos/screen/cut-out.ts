// `screencapture -R` fails on macOS 26, and Bun.Image cannot crop. So an area is cut from the pictures of whole displays.
import { setImmediate as nextTurn } from "node:timers/promises";
import { Failure } from "../../../base/failure.ts";
import { newBitmap } from "../../bitmap.ts";
import type { Display, Rect } from "../../desktop.ts";
import { overlap } from "../../geometry.ts";

const ROWS_IN_A_TURN = 128;

function readBitmap(file: Buffer) {
  const bytesPerPixel = file.toString("latin1", 0, 2) === "BM" ? file.readUInt16LE(28) / 8 : 0;
  if (bytesPerPixel !== 3 && bytesPerPixel !== 4)
    throw new Failure("capture_failed", "screencapture saved a bitmap of an unknown kind. Capture the whole display.");
  const [start, width, signedHeight] = [file.readUInt32LE(10), file.readInt32LE(18), file.readInt32LE(22)];
  const [height, stride] = [Math.abs(signedHeight), 4 * Math.ceil((width * bytesPerPixel) / 4)];
  const rowAt = (row: number): number => start + stride * (signedHeight < 0 ? row : height - 1 - row);
  return { width, height, bytesPerPixel, rowAt };
}

/** At the scale of the finest display. What lies on none is black. */
export async function cutOut(
  area: Rect,
  displays: Display[],
  bitmapOf: (display: Display) => Promise<Buffer>,
): Promise<Buffer> {
  const scale = Math.max(...displays.map((display) => display.scale));
  const inPixels = ({ x, y, width, height }: Rect): Rect => ({
    ...{ x: Math.round((x - area.x) * scale), y: Math.round((y - area.y) * scale) },
    ...{ width: Math.round(width * scale), height: Math.round(height * scale) },
  });
  const whole = inPixels(area);
  const { bitmap, pixels } = newBitmap(whole);
  for (const display of displays) {
    const place = inPixels(display.bounds);
    const part = overlap(whole, place);
    if (!part) continue;
    const file = await bitmapOf(display);
    const { width, height, bytesPerPixel, rowAt } = readBitmap(file);
    for (let y = part.y; y < part.y + part.height; y++) {
      if (y % ROWS_IN_A_TURN === 0) await nextTurn();
      const row = rowAt(Math.floor(((y - place.y) * height) / place.height));
      for (let x = part.x; x < part.x + part.width; x++) {
        const from = row + bytesPerPixel * Math.floor(((x - place.x) * width) / place.width);
        pixels.writeUIntLE(file.readUIntLE(from, 3), 4 * (y * whole.width + x), 3);
      }
    }
  }
  return bitmap;
}
