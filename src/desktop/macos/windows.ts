import { setImmediate as nextTurn } from "node:timers/promises";
import { CoreGraphics } from "../../ffi/frameworks/core-graphics.ts";
import { Foundation } from "../../ffi/frameworks/foundation.ts";
import { itemsOf, pooled, textOf, withPool } from "../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../ffi/objc/types.ts";
import type { AppWindow } from "../desktop.ts";
import { elementOf, isMinimized, windowElements } from "./accessibility/accessibility.ts";

const { ExcludeDesktopElements, OptionOnScreenOnly } = CoreGraphics.CGWindowListOption;
const ORDINARY_LAYER = 0;
const NO_WINDOW = 0;

function describe(info: Id): AppWindow[] {
  const value = (key: Id): Id => Foundation.NSDictionary["-objectForKey:"](info, key);
  const number = (key: Id): number => (value(key) === NIL ? 0 : Foundation.NSNumber["-doubleValue"](value(key)));
  const pid = number(CoreGraphics.kCGWindowOwnerPID);
  if (number(CoreGraphics.kCGWindowLayer) !== ORDINARY_LAYER || pid === process.pid) return [];
  const rect = new Float64Array(4);
  if (!CoreGraphics.CGRectMakeWithDictionaryRepresentation(value(CoreGraphics.kCGWindowBounds), rect)) return [];
  const [x = 0, y = 0, width = 0, height = 0] = rect;
  return [
    {
      id: number(CoreGraphics.kCGWindowNumber),
      pid,
      appName: textOf(value(CoreGraphics.kCGWindowOwnerName)),
      // macOS withholds it without the screen recording permission.
      title: textOf(value(CoreGraphics.kCGWindowName)),
      bounds: { x, y, width, height },
      onScreen: number(CoreGraphics.kCGWindowIsOnscreen) !== 0,
      minimized: false,
      focused: false,
    },
  ];
}

function windowList(options: number): AppWindow[] {
  return withPool(() => itemsOf(pooled(CoreGraphics.CGWindowListCopyWindowInfo(options, NO_WINDOW))).flatMap(describe));
}

export async function listWindows(activePid: number | undefined): Promise<AppWindow[]> {
  // Only the on-screen list is ordered from front to back.
  const shown = windowList(ExcludeDesktopElements | OptionOnScreenOnly);
  const front = shown.find(({ pid }) => pid === activePid);
  if (front) front.focused = true;
  // Apps keep many nameless windows that they never show.
  const away = windowList(ExcludeDesktopElements).filter(({ onScreen, title }) => !onScreen && title);
  for (const [pid, windows] of Map.groupBy(away, (window) => window.pid)) {
    withPool(() => {
      const elements = windowElements(pid);
      for (const window of windows) {
        const element = elementOf(window, elements);
        window.minimized = element !== undefined && isMinimized(element);
      }
    });
    await nextTurn();
  }
  return [...shown, ...away];
}
