import * as z from "zod/mini";
import { parseChord, parseModifiers } from "../../desktop/chords.ts";
import type { Button, Input, Point, Screen } from "../../desktop/desktop.ts";
import { contains } from "../../desktop/geometry.ts";
import * as gestures from "../../desktop/gestures.ts";
import type { Hands } from "../../desktop/input-queue.ts";
import { MODIFIERS } from "../../desktop/keys.ts";
import { invalid } from "../failure.ts";
import { clamp } from "../media.ts";
import { displayAt, frameId, screenIndexSchema, toScreen } from "../screen/frame.ts";
import { type Action, type Actions, action, escalate } from "./action.ts";

export const MAX_TEXT_LENGTH = 100_000;
const MAX_CHORD_LENGTH = 256;
export const CLICKS: Record<string, [Button, count: number]> = {
  left_click: ["left", 1],
  right_click: ["right", 1],
  middle_click: ["middle", 1],
  double_click: ["left", 2],
  triple_click: ["left", 3],
};
const DRAG = { steps: 24, durationMs: 400 };

const chordText = z.string().check(z.maxLength(MAX_CHORD_LENGTH));
const targetSchema = z.object({
  screenIndex: screenIndexSchema,
  refWidth: z.optional(z.int().check(z.minimum(1))),
  displayFrameId: z.optional(z.string()),
  elementRef: z.optional(z.string()),
  observationId: z.optional(z.string()),
  deliveryMode: z.optional(z.enum(["foreground", "background"])),
});
export const pointerSchema = z.extend(targetSchema, {
  x: z.optional(z.number()),
  y: z.optional(z.number()),
  modifiers: z._default(chordText, ""),
});
const dragSchema = z.extend(pointerSchema, { fromX: z.optional(z.number()), fromY: z.optional(z.number()) });
export const scrollSchema = z.extend(pointerSchema, {
  scrollDirection: z.enum(gestures.SCROLL_DIRECTIONS),
  scrollAmount: z._default(z.int(), 3),
});
export const typeSchema = z.extend(targetSchema, {
  text: z.string().check(z.minLength(1), z.maxLength(MAX_TEXT_LENGTH)),
});
export const keySchema = z.extend(targetSchema, { keys: chordText });
const holdSchema = z.extend(keySchema, { durationMs: z._default(z.int(), 1000) });

type Target = z.infer<typeof targetSchema>;
type Pointer = z.infer<typeof pointerSchema>;

/** The actions of the pointer and the keyboard. Each checks all of its params before it posts an event. */
export function screenActions(screen: Screen, input: Input): Actions {
  async function pointOf({ x, y, screenIndex, refWidth, displayFrameId }: Pointer): Promise<Point> {
    if (x === undefined || y === undefined) throw invalid("a point needs both of its coordinates.");
    if (refWidth === undefined || displayFrameId === undefined) {
      throw invalid("coordinates need a snapshot's displayFrameId, and its maxWidth as refWidth.");
    }
    const display = await displayAt(screen, screenIndex);
    if (displayFrameId !== frameId(display, refWidth)) {
      throw invalid("displayFrameId is stale: the display or refWidth is not the snapshot's. Take a new screenshot.");
    }
    return toScreen({ x, y }, display.bounds, refWidth);
  }

  async function pointOrCursor(params: Pointer): Promise<Point> {
    if (hasPoint(params)) return pointOf(params);
    const [display, cursor] = await Promise.all([displayAt(screen, params.screenIndex), input.cursor()]);
    if (contains(display.bounds, cursor)) return cursor;
    throw invalid("the pointer is on another display. Give x and y.");
  }

  /** A wrong screenIndex is refused even by the actions that do not use it. */
  const checkDisplay = ({ screenIndex }: Target): Promise<unknown> => displayAt(screen, screenIndex);

  const clicking = (button: Button, count: number): Action =>
    onScreen(pointerSchema, async (params, hands) => {
      if (button === "left") requireButtonFree(hands);
      const at = await pointOf(params);
      await gestures.holding(hands, parseModifiers(params.modifiers), () => gestures.click(hands, at, button, count));
    });

  return {
    ...Object.fromEntries(Object.entries(CLICKS).map(([name, [button, count]]) => [name, clicking(button, count)])),
    mouse_move: onScreen(pointerSchema, async (params, hands) => {
      const to = await pointOf(params);
      await gestures.holding(hands, parseModifiers(params.modifiers), () => hands.post({ kind: "move", to }));
    }),
    left_click_drag: onScreen(dragSchema, async (params, hands) => {
      requireButtonFree(hands);
      const to = await pointOf(params);
      const origin = { ...params, x: params.fromX, y: params.fromY };
      const path = { from: hasPoint(origin) ? await pointOf(origin) : to, to, ...DRAG };
      await gestures.holding(hands, parseModifiers(params.modifiers), () => gestures.drag(hands, path, "left"));
    }),
    left_mouse_down: onScreen(pointerSchema, async (params, hands) => {
      requireButtonFree(hands);
      const at = await pointOrCursor(params);
      await gestures.press(hands, parseModifiers(params.modifiers));
      await hands.post({ kind: "move", to: at });
      await hands.post({ kind: "button", button: "left", down: true, at, clicks: 1 });
      hands.keep();
    }),
    left_mouse_up: onScreen(pointerSchema, async (params, hands) => {
      // The agent's tool looks for these words.
      if (!hands.holds({ button: "left" })) throw invalid("left button is not held by computer control");
      await checkDisplay(params);
      const at = await (hasPoint(params) ? pointOf(params) : input.cursor());
      await gestures.press(hands, parseModifiers(params.modifiers));
      if (hasPoint(params)) await hands.post({ kind: "move", to: at });
      await hands.post({ kind: "button", button: "left", down: false, at, clicks: 1 });
      await gestures.lift(hands, MODIFIERS);
    }),
    scroll: onScreen(scrollSchema, async (params, hands) => {
      const to = await pointOrCursor(params);
      await gestures.holding(hands, parseModifiers(params.modifiers), async () => {
        if (hasPoint(params)) await hands.post({ kind: "move", to });
        await gestures.scroll(hands, params.scrollDirection, clamp(params.scrollAmount, 1, 100));
      });
    }),
    type: onScreen(typeSchema, async (params, hands) => {
      await checkDisplay(params);
      await gestures.typeText(hands, params.text);
    }),
    key: onScreen(keySchema, async (params, hands) => {
      await checkDisplay(params);
      await gestures.holding(hands, parseChord(params.keys));
    }),
    hold_key: onScreen(holdSchema, async (params, hands) => {
      await checkDisplay(params);
      const wait = (): Promise<void> => gestures.pause(hands, clamp(params.durationMs, 0, 10_000));
      await gestures.holding(hands, parseChord(params.keys), wait);
    }),
  };
}

function onScreen<Params extends Target>(
  schema: z.ZodMiniType<Params>,
  perform: (params: Params, hands: Hands) => Promise<void>,
): Action {
  return action(schema, async (params, call) => {
    if (params.deliveryMode === "background") return escalate("window-pixel", "no_window_target");
    await call.act((hands) => perform(params, hands));
    return { ok: true };
  });
}

function hasPoint({ x, y }: Pointer): boolean {
  return x !== undefined || y !== undefined;
}

export function requireButtonFree(hands: Hands): void {
  if (hands.holds({ button: "left" })) throw invalid("the left button is already held. Send left_mouse_up first.");
}
