// How a snapshot's pixels relate to the screen. Nothing is remembered: an action's frame id is made again and compared.
import * as z from "zod/mini";
import type { Display, Point, Rect, Screen, Size } from "../../desktop/desktop.ts";
import { invalid } from "../failure.ts";
import { clamp } from "../media.ts";

/** In points: what rounding may add at an edge. */
const EDGE_TOLERANCE = 2;

export const screenIndexSchema = z.optional(z.int().check(z.minimum(0)));

export async function displayAt(screen: Screen, index = 0): Promise<Display> {
  const displays = await screen.displays();
  const display = displays[index];
  if (display) return display;
  if (displays.length === 0) throw invalid("no display is connected.");
  throw invalid(`invalid screen index ${index}. The highest is ${displays.length - 1}.`);
}

export function frameId({ id, bounds: { x, y, width, height } }: Display, maxWidth: number): string {
  return `display-frame:v1:${Bun.SHA256.hash([id, x, y, width, height, maxWidth].join(), "hex")}`;
}

/** Never more than one pixel for each point. */
export function snapshotSize(bounds: Size, maxWidth: number): Size {
  const width = Math.round(Math.min(maxWidth, bounds.width));
  return { width, height: Math.max(1, Math.round((width * bounds.height) / bounds.width)) };
}

/** The point for a pixel of the model's picture, which the agent's tool has shrunk until both sides fit `refWidth`. */
export function toScreen(pixel: Point, bounds: Rect, refWidth: number): Point {
  const scale = Math.max(1, bounds.width / refWidth, bounds.height / refWidth);
  const place = (offset: number, origin: number, length: number): number => {
    const points = offset * scale;
    if (points >= -EDGE_TOLERANCE && points <= length + EDGE_TOLERANCE) return origin + clamp(points, 0, length - 1);
    const size = `${Math.round(bounds.width / scale)}x${Math.round(bounds.height / scale)}`;
    throw invalid(`the point ${pixel.x},${pixel.y} is outside the screenshot, which is ${size}.`);
  };
  return { x: place(pixel.x, bounds.x, bounds.width), y: place(pixel.y, bounds.y, bounds.height) };
}
