import { AppKit } from "../../ffi/frameworks/appkit.ts";
import { Carbon } from "../../ffi/frameworks/carbon.ts";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { pooled, textOf } from "../../ffi/objc/objects.ts";
import { NIL } from "../../ffi/objc/types.ts";
import type { Modifier, NamedKey } from "../keys.ts";

const { Alternate, Command, Control, SecondaryFn, Shift } = CoreGraphics.CGEventFlags;

/** A key, and the flags that it needs besides those of the held modifiers. */
export interface Stroke {
  code: number;
  flags: number;
}

const FLAGS: Record<Modifier, number> = {
  command: Command,
  shift: Shift,
  control: Control,
  option: Alternate,
  function: SecondaryFn,
};
const plain = (code: number): Stroke => ({ code, flags: 0 });
/** A real keyboard sends these with the Fn flag, and the system's shortcuts expect it. */
const special = (code: number): Stroke => ({ code, flags: SecondaryFn });

export const NAMED_STROKES: Record<Modifier | NamedKey, Stroke> = {
  command: plain(Carbon.kVK_Command),
  shift: plain(Carbon.kVK_Shift),
  control: plain(Carbon.kVK_Control),
  option: plain(Carbon.kVK_Option),
  function: plain(Carbon.kVK_Function),
  return: plain(Carbon.kVK_Return),
  tab: plain(Carbon.kVK_Tab),
  space: plain(Carbon.kVK_Space),
  escape: plain(Carbon.kVK_Escape),
  backspace: plain(Carbon.kVK_Delete),
  caps_lock: plain(Carbon.kVK_CapsLock),
  clear: plain(Carbon.kVK_ANSI_KeypadClear),
  forward_delete: special(Carbon.kVK_ForwardDelete),
  help: special(Carbon.kVK_Help),
  left: special(Carbon.kVK_LeftArrow),
  right: special(Carbon.kVK_RightArrow),
  up: special(Carbon.kVK_UpArrow),
  down: special(Carbon.kVK_DownArrow),
  home: special(Carbon.kVK_Home),
  end: special(Carbon.kVK_End),
  page_up: special(Carbon.kVK_PageUp),
  page_down: special(Carbon.kVK_PageDown),
  f1: special(Carbon.kVK_F1),
  f2: special(Carbon.kVK_F2),
  f3: special(Carbon.kVK_F3),
  f4: special(Carbon.kVK_F4),
  f5: special(Carbon.kVK_F5),
  f6: special(Carbon.kVK_F6),
  f7: special(Carbon.kVK_F7),
  f8: special(Carbon.kVK_F8),
  f9: special(Carbon.kVK_F9),
  f10: special(Carbon.kVK_F10),
  f11: special(Carbon.kVK_F11),
  f12: special(Carbon.kVK_F12),
};

/** The keys whose characters depend on the layout. */
const CHARACTER_KEYS = [...Array(Carbon.kVK_ANSI_Grave + 1).keys(), Carbon.kVK_JIS_Yen, Carbon.kVK_JIS_Underscore];

export function flagsOf(modifiers: readonly Modifier[]): number {
  return modifiers.reduce((flags, modifier) => flags | FLAGS[modifier], 0);
}

/** A job for the main thread, where alone the current layout may be read. */
export function findStroke(character: string, withCommand: boolean): Stroke | undefined {
  const { NSEvent } = AppKit;
  const presses = CHARACTER_KEYS.map((code) => ({
    code,
    event: NSEvent["+eventWithCGEvent:"](pooled(CoreGraphics.CGEventCreateKeyboardEvent(NIL, code, true))),
  })).filter(({ event }) => event !== NIL);
  // Some layouts move their letters while Command is down, and those of other scripts have Latin letters only there.
  const levels = [0, Shift, Alternate, Alternate | Shift];
  for (const level of withCommand ? [Command, ...levels] : [...levels, Command]) {
    const found = presses.find(
      ({ event }) => textOf(NSEvent["-charactersByApplyingModifiers:"](event, level)) === character,
    );
    if (found) return { code: found.code, flags: level & ~Command };
  }
  return undefined;
}
