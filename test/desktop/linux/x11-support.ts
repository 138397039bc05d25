import { join } from "node:path";
import type { Desktop } from "../../../src/desktop/desktop.ts";
import { openX11Session } from "../../../src/desktop/linux/session.ts";
import { DISPLAY_PROGRAMS, type DisplayOptions, startDisplay, type TestDisplay } from "../../support/display.ts";
import type { Program } from "../../support/harness/debian-packages.ts";

export const X11_PROGRAMS: Program[] = [...DISPLAY_PROGRAMS, "zenity", "setxkbmap", "gio"];
export const NEVER = new AbortController().signal;

/** A real display with the back end opened on it. Hold it with `await using`. */
export async function openSession(options?: DisplayOptions, env: Record<string, string> = {}) {
  const held = new AsyncDisposableStack();
  const display = held.use(await startDisplay(options));
  const parts = await openX11Session({ ...display.fullEnv, ...env }, held);
  const { screen, input, apps } = parts as Required<Desktop>;
  return { display, screen, input, apps, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

/** A window of one colour. */
export async function colouredWindow(display: TestDisplay, title: string, colour: string, geometry: string) {
  const look = ["-bg", colour, "-fg", colour, "-bd", colour, "-buttons", ""];
  const program = display.start(["xmessage", "-title", title, "-geometry", geometry, ...look, " "]);
  const id = await display.waitForWindow(`^${title}$`);
  return { id, program, bounds: await display.bounds(id) };
}

/** The first frame of a picture or video, as ffmpeg decodes it. */
export async function firstFrame(display: TestDisplay, path: string) {
  const ppm = join(display.dir, "frame.ppm");
  await display.run(["ffmpeg", "-v", "error", "-y", "-i", path, "-frames:v", "1", ppm]);
  const data = Buffer.from(await Bun.file(ppm).bytes());
  const [header = "", width, height] = /^P6\n(\d+) (\d+)\n255\n/.exec(data.toString("latin1", 0, 32)) ?? [];
  const pixels = data.subarray(header.length);
  const at = (x: number, y: number) => [...pixels.subarray(3 * (y * Number(width) + x)).subarray(0, 3)];
  return { width: Number(width), height: Number(height), pixels, at };
}
