import type { Point } from "../../desktop.ts";
import { type Connection, pair } from "./connection.ts";

const FAKE_INPUT = 2;
const EVENT_TYPES = { keyDown: 2, keyUp: 3, buttonDown: 4, buttonUp: 5, move: 6 };

/** `detail` is the keycode or the button. */
export async function fake(x: Connection, type: keyof typeof EVENT_TYPES, detail: number, to?: Point): Promise<void> {
  const position = to ? pair(Math.round(to.x), Math.round(to.y)) : 0;
  const body = [EVENT_TYPES[type] | (detail << 8), 0, x.root, 0, 0, position, 0, 0];
  await x.tell(await x.extension("XTEST"), FAKE_INPUT, body);
}
