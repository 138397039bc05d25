import type { Desktop, DesktopContext } from "../desktop.ts";
import { macosElements } from "./accessibility/elements.ts";
import { macosApps } from "./apps.ts";
import { macCameras } from "./camera/cameras.ts";
import { macosInput } from "./input.ts";
import { notify } from "./notifications.ts";
import { macosPermissions } from "./permissions.ts";
import { applePrograms } from "./programs.ts";
import { macosScreen } from "./screen/screen.ts";
import type { MainThread } from "./threads/main-thread.ts";
import { authenticate } from "./touch-id.ts";
import { macosCanvas, macosDialogs, macosHotkeys, macosMenuBar, macosOverlay } from "./ui/parts.ts";

/** The Mac's desktop, on the service's thread, whose Objective-C runtime is in use. A part defers its release to `held`. */
export function macosDesktop(context: DesktopContext, main: MainThread): Desktop {
  const held = new AsyncDisposableStack();
  const parts: Omit<Desktop, "permissions" | "close"> = {};
  parts.cameras = macCameras(context);
  const run = applePrograms(context.env);
  parts.notifications = { notify, asksPermission: true, overlay: macosOverlay(main, held) };
  parts.hotkeys = macosHotkeys(main);
  parts.indicator = { show: (text) => main.run("showIndicator", text), hide: () => main.run("hideIndicator") };
  parts.dialogs = macosDialogs(main);
  parts.authenticate = authenticate;
  parts.canvas = macosCanvas(main, held);
  parts.menuBar = macosMenuBar(main, held);
  parts.screen = macosScreen(context, main, run);
  parts.input = macosInput(main);
  parts.apps = macosApps(run);
  parts.elements = held.use(macosElements());

  return { ...parts, permissions: macosPermissions(run), close: () => held.disposeAsync() };
}
