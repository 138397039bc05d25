// A line of text in a window that the window manager does not handle, and so never gives the focus.
import type { Rect } from "../../desktop.ts";
import { bytes, type Connection, encodeName, encodeText, pair } from "./connection.ts";

const REQUESTS = {
  ...{ createWindow: 1, changeWindow: 2, mapWindow: 8, getGeometry: 14, changeProperty: 18, openFont: 45 },
  ...{ createPixmap: 53, createContext: 55, changeContext: 56, fillRectangles: 70, getImage: 73, imageText: 76 },
};
const SHAPE = { rectangles: 1, set: 0, input: 2 };
const WINDOW = { backgroundPixmap: 1, overrideRedirect: 1 << 9, eventMask: 1 << 11 };
const CONTEXT = { foreground: 1 << 2, background: 1 << 3, font: 1 << 14 };
const ATOMS = { string: 31, name: 39 };
const BUTTON_PRESS_MASK = 1 << 2;
const INPUT_OUTPUT = 1;
const Z_PIXMAP = 2;
/** The one font that every X server has built in. It is small, so its pixels are enlarged. */
const FONT = { name: "fixed", width: 6, height: 13, ascent: 11 };
const PADDING = 5;

export interface Sign {
  /** ASCII. */
  text: string;
  background: number;
  /** Its height, roughly, as a part of the display's. */
  share: number;
  /** Counted from the display's top edge, in signs. */
  row: number;
}

/** Shows it at the top of a display until the connection closes. Clicks pass through it. */
export async function showSign(x: Connection, display: Rect, { text, background, share, row }: Sign): Promise<number> {
  const size = { width: text.length * FONT.width + 2 * PADDING, height: FONT.height + 2 * PADDING };
  const fitting = Math.floor(display.width / size.width);
  const scale = Math.max(1, Math.min(Math.round((display.height * share) / size.height), fitting));
  const [width, height] = [size.width * scale, size.height * scale];
  const depth = (await x.ask(REQUESTS.getGeometry, 0, [x.root])).readUInt8(1);
  const [font, picture, context, window] = [x.newId(), x.newId(), x.newId(), x.newId()];
  const fill = (colour: number, rectangles: number[]): Promise<unknown> =>
    Promise.all([
      x.tell(REQUESTS.changeContext, 0, [context, CONTEXT.foreground, colour]),
      x.tell(REQUESTS.fillRectangles, 0, [picture, context, ...rectangles]),
    ]);

  const pen = [CONTEXT.foreground | CONTEXT.background | CONTEXT.font, 1, 0, font];
  await x.tell(REQUESTS.openFont, 0, [font, ...encodeName(FONT.name)]);
  await x.tell(REQUESTS.createPixmap, depth, [picture, x.root, pair(width, height)]);
  await x.tell(REQUESTS.createContext, 0, [context, picture, ...pen]);
  await x.tell(REQUESTS.imageText, text.length, [picture, context, pair(0, FONT.ascent), ...encodeText(text)]);
  const image = await x.ask(REQUESTS.getImage, Z_PIXMAP, [picture, 0, pair(text.length * FONT.width, FONT.height), 1]);
  await fill(background, [0, pair(width, height)]);
  await fill(0, enlarge(image.subarray(32), text.length * FONT.width, scale));

  const place = pair(display.x + ((display.width - width) >> 1), display.y + row * height);
  const attributes = [WINDOW.backgroundPixmap | WINDOW.overrideRedirect, picture, 1];
  const name = [ATOMS.name, ATOMS.string, 8, ...encodeName(text)];
  await x.tell(REQUESTS.createWindow, 0, [
    window,
    x.root,
    place,
    pair(width, height),
    pair(0, INPUT_OUTPUT),
    0,
    ...attributes,
  ]);
  await x.tell(REQUESTS.changeProperty, 0, [window, ...name]);
  await setClickableArea(x, window, []);
  await x.tell(REQUESTS.mapWindow, 0, [window]);
  return window;
}

/** From now on its clicks come to this connection. */
export async function takeClicks(x: Connection, window: number): Promise<void> {
  await x.tell(REQUESTS.changeWindow, 0, [window, WINDOW.eventMask, BUTTON_PRESS_MASK]);
  await setClickableArea(x, window, [0, pair(0x7fff, 0x7fff)]);
}

async function setClickableArea(x: Connection, window: number, rectangles: number[]): Promise<void> {
  await x.tell(await x.extension("SHAPE"), SHAPE.rectangles, [bytes(SHAPE.set, SHAPE.input), window, 0, ...rectangles]);
}

/** A square for each pixel that is set. */
function enlarge(pixels: Buffer, columns: number, scale: number): number[] {
  const rowBytes = pixels.length / FONT.height;
  const pixelBytes = Math.floor(rowBytes / columns);
  const squares: number[] = [];
  for (let row = 0; row < FONT.height; row++) {
    for (let column = 0; column < columns; column++) {
      if (pixels[row * rowBytes + column * pixelBytes])
        squares.push(pair((PADDING + column) * scale, (PADDING + row) * scale), pair(scale, scale));
    }
  }
  return squares;
}
