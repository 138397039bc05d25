import type { Desktop, DesktopContext } from "../desktop.ts";
import { atspiElements } from "./atspi/atspi.ts";
import { linuxCameras } from "./camera/cameras.ts";
import { linuxCanvas } from "./canvas/canvas.ts";
import { zenityDialogs } from "./dialogs.ts";
import { linuxNotifications } from "./notifications.ts";
import { linuxPermissions } from "./permissions.ts";
import { openX11Session } from "./session.ts";
import { watchForTray } from "./tray/watch.ts";

/** The X11 desktop. A part is undefined when what it needs is missing; one that holds something defers its release. */
export async function linuxDesktop(context: DesktopContext): Promise<Desktop> {
  const held = new AsyncDisposableStack();
  const parts: Omit<Desktop, "permissions" | "close"> = {};
  Object.assign(parts, await openX11Session(context.env, held));
  parts.elements = parts.apps && (await atspiElements(context.env, held));
  parts.notifications = linuxNotifications(context);
  parts.cameras = linuxCameras(context);
  parts.canvas = linuxCanvas(context, held);
  parts.dialogs = zenityDialogs(context.env, parts.hotkeys);

  const desktop: Desktop = {
    ...parts,
    permissions: linuxPermissions(context, parts),
    close: () => held.disposeAsync(),
  };
  const address = context.env.DBUS_SESSION_BUS_ADDRESS;
  if (address) {
    desktop.onMenuBar = (appeared) =>
      held.defer(
        watchForTray(address, (bar) => {
          desktop.menuBar = bar;
          appeared(bar);
        }),
      );
  }
  return desktop;
}
