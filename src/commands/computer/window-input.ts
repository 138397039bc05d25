// Clicks, keys and scrolling for one window. They are ordinary events, so the window is first brought to the front.
import * as z from "zod/mini";
import { codeOf } from "../../base/failure.ts";
import { parseChord, parseModifiers } from "../../desktop/chords.ts";
import type { AppWindow, Point, Rect, UiElement } from "../../desktop/desktop.ts";
import { contains, overlap } from "../../desktop/geometry.ts";
import * as gestures from "../../desktop/gestures.ts";
import type { Hands } from "../../desktop/input-queue.ts";
import { clamp } from "../media.ts";
import { type Action, type Actions, type ActResult, action, escalate } from "./action.ts";
import { requireEnabled, type WindowParts } from "./element-actions.ts";
import { CLICKS, keySchema, pointerSchema, requireButtonFree, scrollSchema, typeSchema } from "./screen-actions.ts";
import { malformed, stale, windowAmong, windowOf } from "./windows.ts";

const FRONT_TIMEOUT_MS = 2000;
const FRONT_CHECK_MS = 25;
const inWindow = { windowRef: z.string({ error: "elementRef and observationId need their windowRef" }) };

interface Target extends Partial<Point> {
  windowRef: string;
  elementRef?: string;
  observationId?: string;
  deliveryMode?: string;
}

/** Where the target is, with its window in front. */
interface Aim {
  at: Point;
  element?: UiElement;
}

type Gesture = (hands: Hands, aim: Aim) => Promise<void>;

export function windowInput(parts: WindowParts): Actions {
  /** `plan` checks the params before any window moves. */
  const aimed = <Params extends Target>(schema: z.ZodMiniType<Params>, plan: (params: Params) => Gesture): Action =>
    action(schema, async (params, call): Promise<ActResult> => {
      const gesture = plan(params);
      if (params.deliveryMode === "background") return escalate("foreground", "background_unavailable");
      return call.act(async (hands) => {
        requireButtonFree(hands);
        const aim = await bringForward(parts, params, hands);
        if (!aim) return escalate("desktop", "foreground_ineffective");
        await gesture(hands, aim);
        return { ok: true, effect: "unverifiable", details: { deliveryMode: "foreground", route: "global_events" } };
      });
    });

  async function focus(hands: Hands, { at, element }: Aim): Promise<void> {
    if (!element || element.focused) return;
    await parts.elements?.focus(element.handle, hands.signal).catch((error: unknown) => {
      // A click would operate anything but a text field.
      if (codeOf(error) !== "element_unsupported" || element.role !== "textField") throw error;
      return gestures.click(hands, at, "left", 1);
    });
  }

  const clicks = Object.entries(CLICKS).map(([name, [button, count]]) => [
    name,
    aimed(z.extend(pointerSchema, inWindow), (params) => {
      if (params.elementRef === undefined && params.x === undefined) throw malformed("give elementRef, or x and y.");
      const modifiers = parseModifiers(params.modifiers);
      return (hands, { at }) => gestures.holding(hands, modifiers, () => gestures.click(hands, at, button, count));
    }),
  ]);
  return {
    ...Object.fromEntries(clicks),
    scroll: aimed(z.extend(scrollSchema, inWindow), (params) => {
      const modifiers = parseModifiers(params.modifiers);
      return (hands, { at }) =>
        gestures.holding(hands, modifiers, async () => {
          await hands.post({ kind: "move", to: at });
          await gestures.scroll(hands, params.scrollDirection, clamp(params.scrollAmount, 1, 100));
        });
    }),
    type: aimed(z.extend(typeSchema, inWindow), ({ text }) => async (hands, aim) => {
      await focus(hands, aim);
      await gestures.typeText(hands, text);
    }),
    key: aimed(z.extend(keySchema, inWindow), ({ keys }) => {
      const chord = parseChord(keys);
      return (hands, aim) => focus(hands, aim).then(() => gestures.holding(hands, chord));
    }),
  };
}

/** Undefined if the window does not get the keyboard, or another one stays over the target. */
async function bringForward(parts: WindowParts, target: Target, hands: Hands): Promise<Aim | undefined> {
  const { apps } = parts;
  const before = await windowOf(apps, target.windowRef);
  // A bad target must fail before the user's windows are rearranged.
  await locate(parts, target, before, hands.signal);
  hands.signal.throwIfAborted();
  await apps.raise(before);
  for (const deadline = performance.now() + FRONT_TIMEOUT_MS; ; await gestures.pause(hands, FRONT_CHECK_MS)) {
    const isLastTry = performance.now() > deadline;
    const windows = await apps.windows();
    const window = windowAmong(windows, target.windowRef);
    if (window.focused) {
      const aim = await locate(parts, target, window, hands.signal);
      if (windows.find(({ onScreen, bounds }) => onScreen && contains(bounds, aim.at)) === window) return aim;
    }
    if (isLastTry) return undefined;
  }
}

async function locate(
  { elements, observations }: WindowParts,
  target: Target,
  window: AppWindow,
  signal: AbortSignal,
): Promise<Aim> {
  const { elementRef, x, y } = target;
  if (elementRef !== undefined) {
    const { handle } = observations.element(target, elementRef);
    const element = await elements?.read(handle, signal);
    // A long page's own middle may be far below its window.
    const visible = element && overlap(element.bounds, window.bounds);
    if (!visible) throw malformed("that element is outside its window. Scroll to it first.");
    requireEnabled(element);
    return { at: middleOf(visible), element };
  }
  if (x === undefined && y === undefined) {
    if (target.observationId !== undefined) observations.current(target);
    return { at: middleOf(window.bounds) };
  }
  if (x === undefined || y === undefined) throw malformed("a point needs both of its coordinates.");
  if (!Bun.deepEquals(observations.current(target).window.bounds, window.bounds)) {
    throw stale("the window has moved or changed size. Use get_window_state again.");
  }
  if (contains(window.bounds, { x, y })) return { at: { x, y } };
  throw malformed(`the point is outside the window. Give global points within ${JSON.stringify(window.bounds)}.`);
}

function middleOf({ x, y, width, height }: Rect): Point {
  return { x: Math.floor(x + width / 2), y: Math.floor(y + height / 2) };
}
