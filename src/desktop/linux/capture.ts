import { Failure } from "../../base/failure.ts";
import { newBitmap } from "../bitmap.ts";
import type { Rect } from "../desktop.ts";
import { overlap } from "../geometry.ts";
import { type Connection, pair } from "./x11/connection.ts";
import { boundsOf, isViewable, unlessGone } from "./x11/windows.ts";

const GET_IMAGE = 73;
const Z_PIXMAP = 2;
const ALL_PLANES = 0xffff_ffff;
const XFIXES_QUERY_VERSION = 0;
const XFIXES_GET_CURSOR_IMAGE = 4;

/** A BMP, with the pointer drawn in. */
export async function captureArea(x: Connection, area: Rect): Promise<Uint8Array> {
  const visible = intersection(area, await boundsOf(x, x.root));
  if (!visible) throw new Failure("capture_failed", "That area is off the screen. List the displays again.");
  const { bitmap, pixels } = await readBitmap(x, x.root, visible);
  await drawPointer(x, pixels, visible);
  return bitmap;
}

/** A BMP of the part that is on the screen. Without a compositor, X keeps nothing of what other windows cover. */
export async function captureWindow(x: Connection, window: number): Promise<Uint8Array> {
  const bounds = await boundsOf(x, window).catch(unlessGone);
  const visible = bounds && (await isViewable(x, window)) && intersection(bounds, await boundsOf(x, x.root));
  if (!visible)
    throw new Failure("capture_failed", "That window is closed or not on the screen. List the windows again.");
  return (await readBitmap(x, window, { ...visible, x: visible.x - bounds.x, y: visible.y - bounds.y })).bitmap;
}

const intersection = (a: Rect, b: Rect): Rect | undefined => overlap(a, b, Math.round);

/** X's pixels are already a BMP's: blue, green, red and a spare byte. */
function readBitmap(x: Connection, drawable: number, area: Rect): Promise<ReturnType<typeof newBitmap>> {
  const body = [drawable, pair(area.x, area.y), pair(area.width, area.height), ALL_PLANES];
  return x.read(GET_IMAGE, Z_PIXMAP, body, (reply) => {
    const [depth, pixels] = [reply.readUInt8(1), reply.subarray(32)];
    if ((depth !== 24 && depth !== 32) || pixels.length !== 4 * area.width * area.height)
      throw new Failure("capture_failed", `The screen has ${depth}-bit colour. Run the X server at depth 24.`);
    const made = newBitmap(area);
    made.pixels.set(pixels);
    return made;
  });
}

async function drawPointer(x: Connection, pixels: Buffer, area: Rect): Promise<void> {
  const xfixes = await x.extension("XFIXES");
  if (!xfixes) return;
  await x.ask(xfixes, XFIXES_QUERY_VERSION, [2, 0]);
  // The server refuses the image of a pointer whose program has ended.
  const image = await x.ask(xfixes, XFIXES_GET_CURSOR_IMAGE).catch(unlessGone);
  if (!image) return;
  const [left, top] = [image.readInt16LE(8) - image.readUInt16LE(16), image.readInt16LE(10) - image.readUInt16LE(18)];
  const width = image.readUInt16LE(12);
  const shown = intersection({ x: left, y: top, width, height: image.readUInt16LE(14) }, area);
  if (!shown) return;
  for (let row = shown.y; row < shown.y + shown.height; row++) {
    for (let column = shown.x; column < shown.x + shown.width; column++) {
      const from = 32 + 4 * ((row - top) * width + column - left);
      const to = 4 * ((row - area.y) * area.width + column - area.x);
      // The pointer's colours are already multiplied by its alpha.
      const behind = 1 - image.readUInt8(from + 3) / 255;
      for (let channel = 0; channel < 3; channel++)
        pixels[to + channel] = Math.min(255, image.readUInt8(from + channel) + behind * pixels.readUInt8(to + channel));
    }
  }
}
