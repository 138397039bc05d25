import { AppKit } from "../../../ffi/frameworks/appkit.ts";
import { Foundation } from "../../../ffi/frameworks/foundation.ts";
import { itemsOf, nsString, textOf } from "../../../ffi/objc/objects.ts";
import type { Display } from "../../desktop.ts";

const { NSScreen } = AppKit;
const { NSDictionary, NSNumber } = Foundation;

/** A job for the main thread. AppKit measures upwards, from the bottom left of the first screen. */
export function listDisplays(): Display[] {
  const screens = itemsOf(NSScreen["+screens"]()).map((screen) => ({ screen, frame: NSScreen["-frame"](screen) }));
  const top = screens[0]?.frame.height ?? 0;
  const displays = screens.map(({ screen, frame }) => {
    const number = NSDictionary["-objectForKey:"](NSScreen["-deviceDescription"](screen), nsString("NSScreenNumber"));
    return {
      id: NSNumber["-doubleValue"](number),
      name: textOf(NSScreen["-localizedName"](screen)),
      bounds: { ...frame, y: top - frame.y - frame.height },
      scale: NSScreen["-backingScaleFactor"](screen),
    };
  });
  return displays.sort((a, b) => a.id - b.id);
}
