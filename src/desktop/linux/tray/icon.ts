import type { Menu } from "../../desktop.ts";

const SIDE = 48;
const COLOURS: Record<Menu["icon"], number> = {
  ready: 0x2eb872,
  waiting: 0x909090,
  attention: 0xff9500,
  paused: 0xe5484d,
};
/** Circles, as x, y and radius. */
const PAW = [
  [8, 21, 5.5],
  [18, 10, 6],
  [30, 10, 6],
  [40, 21, 5.5],
  [24, 29, 9],
  [17, 36, 7.5],
  [31, 36, 7.5],
] as const;

/** How far inside the shape a point lies. */
function depthAt(icon: Menu["icon"], x: number, y: number): number {
  if (icon === "paused") return Math.min(5 - Math.abs(Math.abs(x - 24) - 9), 17 - Math.abs(y - 24));
  return Math.max(...PAW.map(([left, top, radius]) => radius - Math.hypot(x - left, y - top)));
}

/** Drawn here, since no icon theme is sure to be installed. A width, a height and ARGB pixels. */
export function pixmapOf(icon: Menu["icon"]): [number, number, Buffer] {
  const pixels = Buffer.alloc(4 * SIDE * SIDE);
  for (let at = 0; at < SIDE * SIDE; at++) {
    const cover = depthAt(icon, (at % SIDE) + 0.5, Math.floor(at / SIDE) + 0.5) + 0.5;
    pixels.writeUInt32BE(COLOURS[icon], 4 * at);
    pixels.writeUInt8(Math.round(255 * Math.min(Math.max(cover, 0), 1)), 4 * at);
  }
  return [SIDE, SIDE, pixels];
}
