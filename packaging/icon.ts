// The app's icon, a pincer on a rounded square. Shapes are signed distances in a unit square: negative is inside.
import { deflateSync } from "node:zlib";

type Colour = readonly [red: number, green: number, blue: number];

/** The PNG entries of an .icns file, with their sides in pixels. */
const ENTRIES = { ic11: 32, ic12: 64, ic07: 128, ic08: 256, ic09: 512, ic10: 1024 };
const TILE: [top: Colour, bottom: Colour] = [
  [28, 74, 96],
  [10, 28, 46],
];
const SHELL: [top: Colour, bottom: Colour] = [
  [255, 158, 102],
  [236, 72, 60],
];

const length = (x: number, y: number): number => Math.sqrt(x * x + y * y);
const mix = (from: number, to: number, share: number): number => from + (to - from) * share;

function roundedBox(x: number, y: number, halfWidth: number, halfHeight: number, radius: number): number {
  const dx = Math.abs(x) - halfWidth + radius;
  const dy = Math.abs(y) - halfHeight + radius;
  return length(Math.max(dx, 0), Math.max(dy, 0)) + Math.min(Math.max(dx, dy), 0) - radius;
}

function pincer(x: number, y: number): number {
  // Turned so that it points to the upper right.
  const across = (x + y) * Math.SQRT1_2;
  const along = (x - y) * Math.SQRT1_2;
  const hand = (length(across, (along - 0.07) * 0.76) - 0.205) / 0.88;
  const gap = (length(across - 0.025, (along - 0.2) * 0.48) - 0.092) / 0.74;
  const wrist = Math.max(roundedBox(across, along + 0.235, 0.095, 0.085, 0.045), 0.02 - hand);
  return Math.min(Math.max(hand, -gap), wrist);
}

/** RGBA rows, each behind PNG's filter byte of zero. */
function draw(side: number): Uint8Array {
  const rows = new Uint8Array(side * (1 + side * 4));
  const coverage = (distance: number): number => Math.min(Math.max(0.5 - distance * side, 0), 1);
  for (let row = 0, at = 1; row < side; row++, at++) {
    const depth = (row + 0.5) / side;
    const tile = TILE[0].map((top, channel) => mix(top, TILE[1][channel] ?? 0, depth));
    const shell = SHELL[0].map((top, channel) => mix(top, SHELL[1][channel] ?? 0, depth));
    for (let column = 0; column < side; column++) {
      const x = (column + 0.5) / side - 0.5;
      const inPincer = coverage(pincer(x, depth - 0.5));
      for (let channel = 0; channel < 3; channel++) rows[at++] = mix(tile[channel] ?? 0, shell[channel] ?? 0, inPincer);
      rows[at++] = 255 * coverage(roundedBox(x, depth - 0.5, 0.402, 0.402, 0.18));
    }
  }
  return rows;
}

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function pngChunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([u32(data.length), body, u32(Bun.hash.crc32(body))]);
}

function png(side: number): Buffer {
  const eightBitRgba = Buffer.from([8, 6, 0, 0, 0]);
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    pngChunk("IHDR", Buffer.concat([u32(side), u32(side), eightBitRgba])),
    pngChunk("IDAT", deflateSync(draw(side))),
    pngChunk("IEND", Buffer.alloc(0)),
  ]);
}

function icnsEntry(type: string, data: Buffer): Buffer {
  return Buffer.concat([Buffer.from(type), u32(8 + data.length), data]);
}

export function icns(): Buffer {
  return icnsEntry("icns", Buffer.concat(Object.entries(ENTRIES).map(([type, side]) => icnsEntry(type, png(side)))));
}
