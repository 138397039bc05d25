// Whole gestures, made of single events. One that throws midway leaves the releasing to the queue.
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../base/failure.ts";
import type { Button, Point } from "./desktop.ts";
import type { Hands } from "./input-queue.ts";
import type { Key } from "./keys.ts";

const CLICK_GAP_MS = 12;
const TYPING_GAP_MS = 1;
const KEYS_IN_TEXT = new Map<string, Key>([
  ["\n", "return"],
  ["\r", "return"],
  ["\r\n", "return"],
  ["\t", "tab"],
]);
/** Control characters other than those, and halves of a surrogate pair. */
export const UNTYPABLE = /(?![\n\r\t])[\p{Cc}\p{Cs}]/u;
export const SCROLL_DIRECTIONS = ["up", "down", "left", "right"] as const;

export interface Path {
  from: Point;
  to: Point;
  steps: number;
  durationMs: number;
}

export function pause({ signal }: Hands, ms: number): Promise<void> {
  return sleep(ms, undefined, { signal });
}

/** Presses those of the keys that are not yet down, and returns them. */
export async function press(hands: Hands, keys: readonly Key[]): Promise<Key[]> {
  const fresh = keys.filter((key) => !hands.holds({ key }));
  for (const key of fresh) await hands.post({ kind: "key", key, down: true });
  return fresh;
}

export async function lift(hands: Hands, keys: readonly Key[]): Promise<void> {
  for (const key of keys.toReversed()) if (hands.holds({ key })) await hands.post({ kind: "key", key, down: false });
}

/** Holds the keys during `work`. Without any work it taps the chord. */
export async function holding(hands: Hands, keys: readonly Key[], work?: () => Promise<void>): Promise<void> {
  const pressed = await press(hands, keys);
  await work?.();
  await lift(hands, pressed);
}

export async function click(hands: Hands, at: Point, button: Button, count: number): Promise<void> {
  await hands.post({ kind: "move", to: at });
  for (let clicks = 1; clicks <= count; clicks++) {
    if (clicks > 1) await pause(hands, CLICK_GAP_MS);
    for (const down of [true, false]) await hands.post({ kind: "button", button, down, at, clicks });
  }
}

export async function glide(hands: Hands, { from, to, steps, durationMs }: Path): Promise<void> {
  for (let step = 1; step <= steps; step++) {
    await pause(hands, durationMs / steps);
    const along = (axis: keyof Point): number => from[axis] + ((to[axis] - from[axis]) * step) / steps;
    await hands.post({ kind: "move", to: { x: along("x"), y: along("y") } });
  }
}

export async function drag(hands: Hands, path: Path, button: Button): Promise<void> {
  await hands.post({ kind: "move", to: path.from });
  await hands.post({ kind: "button", button, down: true, at: path.from, clicks: 1 });
  await glide(hands, path);
  await hands.post({ kind: "button", button, down: false, at: path.to, clicks: 1 });
}

export function scroll(hands: Hands, direction: (typeof SCROLL_DIRECTIONS)[number], ticks: number): Promise<void> {
  const toward = (way: typeof direction): number => (way === direction ? ticks : 0);
  const [vertical, horizontal] = [toward("up") - toward("down"), toward("left") - toward("right")];
  return hands.post({ kind: "scroll", vertical, horizontal });
}

/** Throws "invalid_text" before it types anything. */
export async function typeText(hands: Hands, text: string, gapMs = TYPING_GAP_MS): Promise<void> {
  const untypable = text.search(UNTYPABLE);
  if (untypable >= 0) {
    throw new Failure("invalid_text", `the text has a character that cannot be typed, at offset ${untypable}.`);
  }
  for (const { segment: grapheme } of new Intl.Segmenter().segment(text)) {
    const key = KEYS_IN_TEXT.get(grapheme);
    await (key ? holding(hands, [key]) : hands.post({ kind: "text", grapheme }));
    await pause(hands, gapMs);
  }
}
