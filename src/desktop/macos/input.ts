import { Failure } from "../../base/failure.ts";
import { AppKit } from "../../ffi/frameworks/appkit.ts";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { pooled, utf16Of, withPool } from "../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../ffi/objc/types.ts";
import type { Button, Input, InputEvent, Point } from "../desktop.ts";
import { flagsOf, NAMED_STROKES, type Stroke } from "./keyboard.ts";
import type { MainThread } from "./threads/main-thread.ts";

const { CGEventField, CGEventTapLocation, CGEventType, CGMouseButton, CGScrollEventUnit } = CoreGraphics;
const BUTTONS = {
  left: { name: "Left", number: CGMouseButton.Left },
  right: { name: "Right", number: CGMouseButton.Right },
  middle: { name: "Other", number: CGMouseButton.Center },
} as const;
const LINES_PER_TICK = 5;
/** An event carries 20 UTF-16 units at most. */
const TEXT_PIECES = /.{1,10}/gsu;

type KeyEvent = Extract<InputEvent, { kind: "key" }>;

export function macosInput(main: MainThread): Input {
  // A key comes up where it went down, whatever has become of the layout.
  const pressed = new Map<string, Stroke>();

  async function strokeOf({ key, down, modifiers }: KeyEvent): Promise<Stroke | undefined> {
    if (typeof key === "string") return NAMED_STROKES[key];
    if (!down) return pressed.get(key.character);
    pressed.delete(key.character);
    const stroke = await main.run("findStroke", key.character, modifiers.includes("command"));
    if (!stroke)
      throw new Failure("invalid_key", `the keyboard's layout has no key for "${key.character}". Type it as text.`);
    pressed.set(key.character, stroke);
    return stroke;
  }

  return {
    cursor: async () =>
      withPool(() => {
        const { x, y } = AppKit.NSEvent["+mouseLocation"]();
        // Despite its name, the height is in points.
        return { x, y: CoreGraphics.CGDisplayPixelsHigh(CoreGraphics.CGMainDisplayID()) - y };
      }),
    async post(event) {
      if (event.kind === "text") return withPool(() => type(event.grapheme));
      const flags = flagsOf(event.modifiers);
      if (event.kind !== "key") return withPool(() => send(pointerEvent(event), flags));
      const stroke = await strokeOf(event);
      // The release leaves the key's own flags out, or they would count as still held.
      if (stroke) withPool(() => send(keyEvent(stroke.code, event.down), event.down ? flags | stroke.flags : flags));
    },
  };
}

function made(event: Id): Id {
  if (event === NIL) throw new Failure("input_failed", "macOS made no input event. Log in at that computer.");
  return pooled(event);
}

/** A new event starts with the flags of whatever the user holds, so they are always set. */
function send(event: Id, flags: number): void {
  CoreGraphics.CGEventSetFlags(event, flags);
  CoreGraphics.CGEventPost(CGEventTapLocation.HID, event);
}

function keyEvent(code: number, down: boolean): Id {
  return made(CoreGraphics.CGEventCreateKeyboardEvent(NIL, code, down));
}

function type(grapheme: string): void {
  for (const units of (grapheme.match(TEXT_PIECES) ?? []).map(utf16Of)) {
    for (const event of [keyEvent(0, true), keyEvent(0, false)]) {
      CoreGraphics.CGEventKeyboardSetUnicodeString(event, units.length, units);
      send(event, 0);
    }
  }
}

function buttonEvent(button: Button, step: "Down" | "Up" | "Dragged", at: Point, clicks: number): Id {
  const { name, number } = BUTTONS[button];
  const event = made(CoreGraphics.CGEventCreateMouseEvent(NIL, CGEventType[`${name}Mouse${step}`], at, number));
  CoreGraphics.CGEventSetIntegerValueField(event, CGEventField.MouseEventClickState, clicks);
  return event;
}

function pointerEvent(event: Exclude<InputEvent, { kind: "key" | "text" }>): Id {
  if (event.kind === "button") return buttonEvent(event.button, event.down ? "Down" : "Up", event.at, event.clicks);
  if (event.kind === "scroll") {
    const lines = [event.vertical * LINES_PER_TICK, event.horizontal * LINES_PER_TICK] as const;
    return made(CoreGraphics.CGEventCreateScrollWheelEvent2(NIL, CGScrollEventUnit.Line, lines.length, ...lines, 0));
  }
  if (event.held) return buttonEvent(event.held, "Dragged", event.to, 1);
  return made(CoreGraphics.CGEventCreateMouseEvent(NIL, CGEventType.MouseMoved, event.to, CGMouseButton.Left));
}
