// The indicator, and the banner that stands for a prompt. Each has a connection of its own, whose end removes it.
import { setTimeout as delay } from "node:timers/promises";
import { Failure } from "../../base/failure.ts";
import { CLICK_GUARD_MS, type Hotkeys, type Indicator } from "../desktop.ts";
import { listDisplays } from "./screen.ts";
import type { Connection } from "./x11/connection.ts";
import type { X11Hotkeys } from "./x11/hotkeys.ts";
import type { XServer } from "./x11/server.ts";
import { type Sign, showSign, takeClicks } from "./x11/sign.ts";

const ORANGE = 0xffb020;
const BLUE = 0x8fd0ff;
const BUTTON_PRESS = 4;
/** X cannot leave a window out of a capture. A single screenshot is taken by the time the indicator comes. */
const INDICATOR_DELAY_MS = 150;

async function showEverywhere(x: Connection, sign: Sign): Promise<number[]> {
  return Promise.all((await listDisplays(x)).map(({ bounds }) => showSign(x, bounds, sign)));
}

export function x11Indicator(server: XServer, hotkeys: X11Hotkeys): Indicator {
  let x: Connection | undefined;
  return {
    async show(text) {
      hotkeys.ensureListening();
      await delay(INDICATOR_DELAY_MS);
      x = await server.connectAgain();
      await showEverywhere(x, { text, background: ORANGE, share: 1 / 30, row: 0 });
    },
    hide: async () => x?.close(),
  };
}

/** Shows a banner until the owner clicks it or presses the key that it names. */
export async function waitForOwner(display: string, hotkeys: Hotkeys | undefined, signal: AbortSignal): Promise<void> {
  // This loads libxcb, which may not be installed.
  const { XServer } = await import("./x11/server.ts");
  using held = new DisposableStack();
  const x = held.adopt(await new XServer(display).connection(), (connection) => connection.close());
  const came = new AbortController();
  const over = AbortSignal.any([signal, came.signal]);
  if (hotkeys) held.defer(hotkeys.watch("answer", () => came.abort()));
  const text = `OpenClaw needs your answer. Click here${hotkeys ? ` or press ${hotkeys.nameOf("answer")}` : ""}.`;
  const windows = await showEverywhere(x, { text, background: BLUE, share: 1 / 20, row: 1 });
  await delay(CLICK_GUARD_MS, undefined, { signal: over }).catch(() => {});
  await Promise.all(windows.map((window) => takeClicks(x, window)));
  await x.listen((event) => event.readUInt8(0) === BUTTON_PRESS && came.abort(), over);
  signal.throwIfAborted();
  if (!came.signal.aborted) throw new Failure("display_lost", "The connection to the X server was lost.");
}
