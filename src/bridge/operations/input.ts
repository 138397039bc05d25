import * as z from "zod/mini";
import { parseChord, parseModifiers } from "../../desktop/chords.ts";
import type { Input, Point, Screen } from "../../desktop/desktop.ts";
import { contains } from "../../desktop/geometry.ts";
import * as gestures from "../../desktop/gestures.ts";
import type { Hands } from "../../desktop/input-queue.ts";
import { type Case, maybe, point } from "../codec.ts";
import { clickTarget, type ElementFinder, idOrQuery, type Target } from "../element-finder.ts";
import { BridgeError } from "../errors.ts";
import { type Operation, type Operations, operation } from "../operation.ts";
import { snapshotId } from "./snapshots.ts";

const LONG_PRESS_MS = 1200;
const CHARACTERS_PER_WORD = 5;

const upTo = (most: number) => z.int().check(z.gte(0), z.lte(most));
const milliseconds = upTo(60_000);
/** Checked on arrival, so that a field is not cleared for a text that is then refused. */
const text = z.string().check(
  z.maxLength(100_000),
  z.refine((typed) => !gestures.UNTYPABLE.test(typed), "has a character that cannot be typed"),
);
const keyNames = z.string().check(z.maxLength(256));
const aimed = { target: maybe(z.string()), snapshotId: maybe(snapshotId) };
const motion = {
  duration: milliseconds,
  steps: upTo(10_000),
  profile: z.object({ kind: z.enum(["linear", "human"]) }),
};

const clicking = z.object({
  target: clickTarget,
  clickType: z.enum(["single", "right", "double", "longPress"]),
  snapshotId: maybe(snapshotId),
});
const typing = z.object({ text, clearExisting: z.boolean(), typingDelay: milliseconds, ...aimed });
const typeAction = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("text"), text }),
  z.object({ kind: z.literal("key"), key: keyNames }),
  z.object({ kind: z.literal("clear") }),
]);
const typingActions = z.object({
  actions: z.array(typeAction).check(z.maxLength(10_000)),
  cadence: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("fixed"), milliseconds }),
    z.object({ kind: z.literal("human"), wordsPerMinute: z.int().check(z.positive()) }),
  ]),
});
const scrolling = z.object({
  request: z.object({
    direction: z.enum(gestures.SCROLL_DIRECTIONS),
    amount: upTo(1000),
    smooth: z.boolean(),
    delay: milliseconds,
    ...aimed,
  }),
});
const dragging = z.object({
  from: point,
  to: point,
  modifiers: maybe(keyNames),
  button: maybe(z.enum(["left", "right", "middle"])),
  ...motion,
});

function acting<Payload>(
  schema: z.ZodMiniType<Payload>,
  action: (payload: Payload, hands: Hands) => Promise<Case | undefined>,
): Operation {
  return operation({ needs: ["accessibility"] }, schema, (payload, { act }) => act((hands) => action(payload, hands)));
}

async function clearField(hands: Hands): Promise<void> {
  for (const chord of ["cmdorctrl+a", "backspace"]) await gestures.holding(hands, parseChord(chord));
}

export function inputOperations(input: Input, screen: Screen | undefined, finder?: ElementFinder): Operations {
  /** The system would move such a point to the nearest edge, and click what is there. */
  async function onScreen({ x, y }: Point): Promise<Point> {
    if (!screen || (await screen.displays()).some((display) => contains(display.bounds, { x, y }))) return { x, y };
    throw new BridgeError("invalidRequest", `The point ${x},${y} lies on no display.`);
  }

  function locate(target: Target, snapshot: string | undefined, { signal }: Hands): Promise<Point> {
    if (target.kind === "coordinates") return onScreen(target);
    if (!finder) throw new BridgeError("operationNotSupported", "This host reads no elements. Give coordinates.");
    return finder.use(target, snapshot, signal, async (found) => onScreen(await finder.reach(found, signal)));
  }

  const dragOperation = acting(dragging, async ({ from, to, duration, steps, modifiers = "", button }, hands) => {
    const path = { from: await onScreen(from), to: await onScreen(to), steps: steps || 1, durationMs: duration };
    await gestures.holding(hands, parseModifiers(modifiers), () => gestures.drag(hands, path, button ?? "left"));
  });

  return {
    click: acting(clicking, async ({ target, clickType, snapshotId }, hands) => {
      const at = await locate(target, snapshotId, hands);
      if (clickType === "longPress")
        await gestures.drag(hands, { from: at, to: at, steps: 1, durationMs: LONG_PRESS_MS }, "left");
      else await gestures.click(hands, at, clickType === "right" ? "right" : "left", clickType === "double" ? 2 : 1);
    }),
    type: acting(typing, async ({ text, target, clearExisting, typingDelay, snapshotId }, hands) => {
      if (target) await gestures.click(hands, await locate(idOrQuery(target), snapshotId, hands), "left", 1);
      if (clearExisting) await clearField(hands);
      await gestures.typeText(hands, text, typingDelay);
    }),
    typeActions: acting(typingActions, async ({ actions, cadence }, hands) => {
      const gapMs =
        cadence.kind === "fixed" ? cadence.milliseconds : 60_000 / (cadence.wordsPerMinute * CHARACTERS_PER_WORD);
      // A slip in the last action must not leave the first ones typed.
      for (const action of actions) if (action.kind === "key") parseChord(action.key);
      let [totalCharacters, keys] = [0, 0];
      for (const action of actions) {
        if (action.kind === "text") {
          await gestures.typeText(hands, action.text, gapMs);
          totalCharacters += [...new Intl.Segmenter().segment(action.text)].length;
          continue;
        }
        await (action.kind === "key" ? gestures.holding(hands, parseChord(action.key)) : clearField(hands));
        keys += action.kind === "key" ? 1 : 2;
        await gestures.pause(hands, gapMs);
      }
      return { name: "typeResult", payload: { totalCharacters, keyPresses: totalCharacters + keys } };
    }),
    hotkey: acting(z.object({ keys: keyNames, holdDuration: milliseconds }), async ({ keys, holdDuration }, hands) => {
      await gestures.holding(hands, parseChord(keys), () => gestures.pause(hands, holdDuration));
    }),
    scroll: acting(scrolling, async ({ request: { direction, amount, delay, target, snapshotId } }, hands) => {
      if (target) await hands.post({ kind: "move", to: await locate(idOrQuery(target), snapshotId, hands) });
      for (let tick = 0; tick < amount; tick++) {
        await gestures.scroll(hands, direction, 1);
        await gestures.pause(hands, delay);
      }
    }),
    moveMouse: acting(z.object({ to: point, ...motion }), async ({ to, duration, steps }, hands) => {
      await gestures.glide(hands, {
        from: await input.cursor(),
        to: await onScreen(to),
        steps: steps || 1,
        durationMs: duration,
      });
    }),
    drag: dragOperation,
    swipe: dragOperation,
  };
}
