// BMP, by which raw pixels reach Bun.Image.
import type { Size } from "./desktop.ts";

const HEADER_BYTES = 54;

/** A black picture. Its pixels are blue, green, red and a spare byte, and the top row comes first. */
export function newBitmap({ width, height }: Size): { bitmap: Buffer; pixels: Buffer } {
  const bitmap = Buffer.alloc(HEADER_BYTES + 4 * width * height);
  bitmap.write("BM");
  // One plane of 32 bits. A negative height puts the top row first.
  const header = [bitmap.length, 0, HEADER_BYTES, 40, width, -height, 1 | (32 << 16)];
  for (const [at, value] of header.entries()) bitmap.writeInt32LE(value, 2 + 4 * at);
  return { bitmap, pixels: bitmap.subarray(HEADER_BYTES) };
}
