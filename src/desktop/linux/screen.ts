import type { Environment } from "../../state/profile.ts";
import type { Display, Screen } from "../desktop.ts";
import { captureArea, captureWindow } from "./capture.ts";
import { screenLock } from "./lock.ts";
import { recordScreen } from "./recording.ts";
import type { Connection } from "./x11/connection.ts";
import type { XServer } from "./x11/server.ts";
import { boundsOf, unlessGone } from "./x11/windows.ts";

const RANDR_GET_MONITORS = 42;
const ACTIVE_ONLY = 1;
const FORCE_SCREEN_SAVER = 115;
const RESET = 0;

export function x11Screen(server: XServer, env: Environment): Screen {
  const ffmpeg = Bun.which("ffmpeg", { PATH: env.PATH ?? "" });
  return {
    displays: async () => listDisplays(await server.connection()),
    keepAwake: async () => (await server.connection()).tell(FORCE_SCREEN_SAVER, RESET, []),
    async capture(target, signal) {
      signal.throwIfAborted();
      const x = await server.connection();
      return "area" in target ? captureArea(x, target.area) : captureWindow(x, target.windowId);
    },
    ...(ffmpeg && { record: (recording, signal) => recordScreen(ffmpeg, env, recording, signal) }),
    ...screenLock(env),
  };
}

/** A monitor's id is the atom of its name, which lasts as long as the server. */
export async function listDisplays(x: Connection): Promise<Display[]> {
  const randr = await x.extension("RANDR");
  const reply = randr && (await x.ask(randr, RANDR_GET_MONITORS, [x.root, ACTIVE_ONLY]).catch(unlessGone));
  const displays: Display[] = [];
  for (let at = 32; reply && at < reply.length; at += 24 + 4 * reply.readUInt16LE(at + 6)) {
    const id = reply.readUInt32LE(at);
    const origin = { x: reply.readInt16LE(at + 8), y: reply.readInt16LE(at + 10) };
    const bounds = { ...origin, width: reply.readUInt16LE(at + 12), height: reply.readUInt16LE(at + 14) };
    displays.push({ id, name: await x.atomName(id), bounds, scale: 1 });
  }
  // A server with nothing plugged in, or without RandR 1.5, still has its one screen.
  if (displays.length === 0) return [{ id: x.root, bounds: await boundsOf(x, x.root), scale: 1 }];
  return displays.sort((a, b) => a.id - b.id);
}
