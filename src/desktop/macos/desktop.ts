import type { DesktopContext } from "../context.ts";
import type { Desktop } from "../desktop.ts";
import { macCameras } from "./cameras.ts";
import type { MainThread } from "./main-thread.ts";

/** The Mac's desktop, on the service's thread, whose Objective-C runtime is in use. A part defers its release to `held`. */
export function macosDesktop(context: DesktopContext, _main: MainThread): Omit<Desktop, "permissions"> {
  const held = new AsyncDisposableStack();
  const parts: Omit<Desktop, "permissions" | "close"> = {};
  parts.cameras = macCameras(context);

  return { ...parts, close: () => held.disposeAsync() };
}
