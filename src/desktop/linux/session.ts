import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { Environment } from "../../state/profile.ts";
import type { Desktop } from "../desktop.ts";
import { x11Apps } from "./apps.ts";
import { X11Input } from "./input.ts";
import { listDisplays, x11Screen } from "./screen.ts";
import { x11Indicator } from "./signs.ts";
import type { Connection } from "./x11/connection.ts";
import { X11Hotkeys } from "./x11/hotkeys.ts";
import type { XServer } from "./x11/server.ts";

type X11Session = Pick<Desktop, "screen" | "input" | "apps" | "indicator" | "hotkeys">;

/** The parts that need an X server. None, with the reason logged, when it cannot be used. */
export async function openX11Session(env: Environment, held: AsyncDisposableStack): Promise<X11Session> {
  if (!env.DISPLAY) return {};
  let server: XServer | undefined;
  try {
    // This loads libxcb, which may not be installed.
    const { XServer } = await import("./x11/server.ts");
    server = new XServer(env.DISPLAY);
    return await partsOf(server, env, held);
  } catch (error) {
    server?.close();
    log.warn(`The screen, input and apps are not offered: ${messageOf(error)}`);
    return {};
  }
}

async function partsOf(server: XServer, env: Environment, held: AsyncDisposableStack): Promise<X11Session> {
  const x = await server.connection();
  if (await isXwayland(x))
    throw new Error("Wayland shows X programs only their own windows. Log in to an X11 session.");
  const input = (await x.extension("XTEST")) && (await x.extension("XKEYBOARD")) ? new X11Input(server) : undefined;
  held.defer(async () => {
    await input?.restoreLayout();
    server.close();
  });
  const hotkeys = new X11Hotkeys(server);
  const indicator = x11Indicator(server, hotkeys);
  held.defer(() => indicator.hide());
  return { screen: x11Screen(server, env), input, apps: x11Apps(server, env), indicator, hotkeys };
}

/** Before 23.1 Xwayland has no extension of its own, and is recognized by its monitors' names. */
async function isXwayland(x: Connection): Promise<boolean> {
  return (
    (await x.extension("XWAYLAND")) !== 0 || (await listDisplays(x)).some(({ name }) => name?.startsWith("XWAYLAND"))
  );
}
