// Tries each desktop ability in the app. It leaves things as they were, raises no permission prompt, obeys the owner's
// switches, and reports only counts and sizes: any process of the user can ask for it.

import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Outcome } from "../../api/admin-wire.ts";
import type { Camera, Cameras, Desktop, DesktopContext, Display, Permission, Screen } from "../../desktop/desktop.ts";
import type { InputQueue } from "../../desktop/input-queue.ts";
import { captureFolder } from "../../desktop/scratch.ts";
import { ensure, outcomeOf, skip } from "./outcome.ts";

export const ABILITY_TIMEOUT_MS = 60_000;
const VIDEO_MS = 1000;
const TITLE = "OpenClaw self-test";

export interface Equipment extends Pick<DesktopContext, "profile" | "settings"> {
  desktop: Desktop | undefined;
  inputQueue: InputQueue;
}

interface Trial extends Equipment {
  desktop: Desktop;
  signal: AbortSignal;
  /** Private, and removed afterwards. */
  directory: string;
}

function present<T>(part: T | undefined): T {
  return part ?? skip("This desktop lacks it.");
}

async function needs({ desktop }: Trial, permission: Permission): Promise<void> {
  if ((await desktop.permissions.check())[permission] === false)
    skip(`Not granted. Run: openclaw-mac permissions request ${permission}`);
}

function enabled({ settings }: Trial, key: `${"camera" | "canvas" | "computer"}.enabled`): void {
  if (!settings()[key]) skip(`Switched off. Run: openclaw-mac settings set ${key} true`);
}

async function firstDisplay(trial: Trial): Promise<[Screen, Display]> {
  const screen = present(trial.desktop.screen);
  await needs(trial, "screenRecording");
  const [display] = await screen.displays();
  ensure(display, "There is no display.");
  return [screen, display];
}

async function allCameras(trial: Trial): Promise<[Cameras, [Camera, ...Camera[]]]> {
  const cameras = present(trial.desktop.cameras);
  enabled(trial, "camera.enabled");
  const [first = skip("There is no camera."), ...others] = await cameras.list(trial.signal);
  await needs(trial, "camera");
  return [cameras, [first, ...others]];
}

async function describePicture(picture: Uint8Array): Promise<string> {
  const { width, height } = await new Bun.Image(picture).metadata();
  await new Bun.Image(picture).resize(1, 1).jpeg().bytes();
  return `${width} x ${height} pixels`;
}

async function describeVideo(path: string, { hasAudio }: { hasAudio: boolean }): Promise<string> {
  ensure((await Bun.file(path).slice(4, 8).text()) === "ftyp", "The video is not an MP4 file.");
  return `an MP4 of ${statSync(path).size} bytes, ${hasAudio ? "with" : "without"} sound`;
}

export const ABILITIES = {
  async permissions({ desktop }) {
    const states = Object.entries(await desktop.permissions.check());
    return states.map(([name, granted]) => `${name} ${granted ? "granted" : "missing"}`).join(", ");
  },

  async lock({ desktop }) {
    const state = await present(desktop.screen).lockState();
    return state === "unknown" ? skip("The system does not tell.") : state;
  },

  async screenshot(trial) {
    const [screen] = await firstDisplay(trial);
    const seen: string[] = [];
    for (const { bounds, scale } of await screen.displays()) {
      const part = { ...bounds, width: bounds.width >> 1, height: bounds.height >> 1 };
      for (const area of [bounds, part]) {
        const size = await describePicture(await screen.capture({ area }, trial.signal));
        // Another size would be another display's picture.
        const expected = `${area.width * scale} x ${area.height * scale} pixels`;
        ensure(size === expected, `A picture has ${size}, and should have ${expected}.`);
        if (area === bounds) seen.push(size);
      }
    }
    return seen.join(", ");
  },

  async recording(trial) {
    const [screen, display] = await firstDisplay(trial);
    const path = join(trial.directory, "screen.mp4");
    const recording = { display, durationMs: VIDEO_MS, fps: 5, includeAudio: true, path };
    return describeVideo(path, await present(screen.record?.(recording, trial.signal)));
  },

  async apps({ desktop }) {
    const apps = present(desktop.apps);
    return `${(await apps.list()).length} apps, ${(await apps.windows()).length} windows`;
  },

  async input(trial) {
    const input = present(trial.desktop.input);
    enabled(trial, "computer.enabled");
    await needs(trial, "accessibility");
    return trial.inputQueue.run({ signal: trial.signal, owner: "selftest" }, async (hands) => {
      const from = await input.cursor();
      const to = { x: from.x + (from.x > 8 ? -4 : 4), y: from.y };
      const arrived = async (): Promise<boolean> => Math.abs((await input.cursor()).x - to.x) < 1;
      await hands.post({ kind: "move", to });
      for (let tries = 0; tries < 50 && !(await arrived()); tries++) await Bun.sleep(20);
      const moved = await arrived();
      await hands.post({ kind: "move", to: from });
      ensure(moved, "The pointer did not go where it was sent. Keep your hand off the mouse.");
      return "the pointer moved, and went back";
    });
  },

  async notification(trial) {
    const notifications = present(trial.desktop.notifications);
    await needs(trial, "notifications");
    await notifications.notify({ title: TITLE, body: "Notifications work.", priority: "active" }, trial.signal);
    return "the system accepted one";
  },

  async canvas(trial) {
    const canvas = present(trial.desktop.canvas);
    enabled(trial, "canvas.enabled");
    const page = join(trial.directory, "index.html");
    writeFileSync(page, `<title>${TITLE}</title><h1>${TITLE}</h1>`);
    await canvas.show({ url: pathToFileURL(page).href, root: trial.directory }, trial.signal);
    await canvas.hide();
    return "shown and hidden";
  },

  async photo(trial) {
    const [cameras, [camera]] = await allCameras(trial);
    return describePicture(await cameras.snap(camera, 0, trial.signal));
  },

  async clip(trial) {
    const [cameras, [camera]] = await allCameras(trial);
    const includeAudio = (await trial.desktop.permissions.check()).microphone === true;
    const path = join(trial.directory, "clip.mp4");
    return describeVideo(path, await cameras.clip({ camera, durationMs: VIDEO_MS, includeAudio, path }, trial.signal));
  },

  async ptz(trial) {
    const [{ ptz }, cameras] = await allCameras(trial);
    for (const camera of cameras) {
      const axes = Object.keys(await present(ptz).read(camera, trial.signal));
      if (axes.length > 0) return `read ${axes.join(", ")}`;
    }
    return skip("No camera can pan, tilt or zoom.");
  },

  async "touch-id"({ desktop, settings, signal }) {
    const authenticate = present(desktop.authenticate);
    if (!settings()["approvals.touchId"]) skip("Switched off. Run: openclaw-mac settings set approvals.touchId true");
    ensure(await authenticate("test Touch ID. This approves nothing", signal), "It was cancelled, or failed.");
    return "the system recognised the owner";
  },

  async dialog({ desktop, signal }) {
    const buttons = ["It works", "Cancel"];
    const dialog = { title: TITLE, heading: 'Click "It works"', body: "This window approves nothing.", buttons };
    ensure((await present(desktop.dialogs).ask(dialog, signal)) === 0, '"It works" was not the answer.');
    return "the click arrived";
  },
} satisfies Record<string, (trial: Trial) => Promise<string>>;

export function tryAbility(name: string, { desktop, ...equipment }: Equipment, caller: AbortSignal): Promise<Outcome> {
  return outcomeOf(async () => {
    ensure(Object.hasOwn(ABILITIES, name), "The app has no such check. Restart the app.");
    ensure(desktop, "The app has no desktop. Start it in a graphical session, without --headless.");
    const signal = AbortSignal.any([caller, AbortSignal.timeout(ABILITY_TIMEOUT_MS)]);
    await using scratch = await captureFolder(equipment.profile);
    return await ABILITIES[name as keyof typeof ABILITIES]({ ...equipment, desktop, signal, directory: scratch.path });
  });
}
