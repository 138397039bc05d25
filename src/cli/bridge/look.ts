// The bridge commands that change nothing on the desktop.

import { mkdtempSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { replaceFile } from "../../base/replace-file.ts";
import { LOCAL } from "../../bridge/client/hosts.ts";
import { elementsOf, inspect, noteSnapshot } from "../../bridge/client/snapshot.ts";
import { allWindows, windowsOf } from "../../bridge/client/windows.ts";
import { encodeUnit } from "../../bridge/codec.ts";
import type { Rect } from "../../desktop/desktop.ts";
import { expandHome } from "../../state/profile.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { type Context, command, type Flags, option, toggle } from "../grammar/command.ts";
import { header, printResult, printTable, warn } from "../output.ts";
import { chosenWindow, HOST_FLAGS, numbersIn, oneOf, WINDOW_FLAGS, windowContext, withHost } from "./host.ts";

const MAX_CELL_CHARACTERS = 80;

const CAPTURE_FLAGS = {
  out: option("file", "A .png or .jpg file, or a directory (a temporary one)"),
  path: option("file", "The same as --out"),
  screen: option("n", "This display, from 0 (0)"),
  "screen-index": option("n", "The same as --screen"),
  ...WINDOW_FLAGS,
  frontmost: toggle("The front window"),
  area: option("x,y,w,h", "This part of the screen, in points"),
  retina: toggle("Keep every pixel, instead of one for each point"),
  ...HOST_FLAGS,
} as const satisfies Flags;

function captureRequest(args: Context<typeof CAPTURE_FLAGS>["args"]): [operation: string, payload: object] {
  const [name, value] = oneOf(args, "screen", "screen-index", "app", "window", "window-id", "frontmost", "area");
  const window = chosenWindow(args);
  if (window)
    return ["captureWindow", "app" in window ? { appIdentifier: window.app } : { appIdentifier: "", ...window }];
  if (name === "frontmost") return ["captureFrontmost", {}];
  if (name !== "area") return ["captureScreen", { displayIndex: name && integerFlag(name, String(value), 0, 255) }];
  const [x, y, width = 0, height = 0] = numbersIn(String(value), 4) ?? [];
  if (width <= 0 || height <= 0) throw usageError("--area takes X,Y,WIDTH,HEIGHT, with a width and height above 0.");
  const origin = [x, y];
  return ["captureArea", { rect: [origin, [width, height]] }];
}

function savePrivately(path: string, bytes: Uint8Array): void {
  try {
    replaceFile(path, bytes);
  } catch (error) {
    throw new Failure("unwritable_file", `Cannot write ${path} (${codeOf(error)}). Choose another with --out.`);
  }
}

function capturePath(typed: string | undefined, home: string): string {
  const path = typed ? resolve(expandHome(typed, home)) : mkdtempSync(join(tmpdir(), "openclaw-capture-"));
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing?.isDirectory() || typed?.endsWith("/")) return join(path, `capture-${Date.now()}.png`);
  if (existing && !existing.isFile()) throw usageError("--out takes a file or a directory, not a device or a pipe.");
  return path;
}

export const capture = command({
  description: "Save a picture of a display, a window or an area",
  examples: ["bridge capture --out screen.png", "bridge capture --app Notes", "bridge capture --area 0,0,800,600"],
  args: CAPTURE_FLAGS,
  async run(context) {
    const { args, profile } = context;
    const [, out] = oneOf(args, "out", "path");
    const [operation, subject] = captureRequest(args);
    return withHost(context, [operation], async (client, host) => {
      // Before 1.12 a capture cannot be silent.
      const visualizerMode = encodeUnit(client.handshake.negotiatedVersion.minor >= 12 ? "none" : "screenshotFlash");
      const payload = { ...subject, visualizerMode, scale: encodeUnit(args.retina ? "native" : "logical1x") };
      const { imageData, warning } = await client.call(operation, payload, "capture");
      if (warning) warn(warning);
      const image = new Bun.Image(imageData);
      const { width, height, format } = await image.metadata().catch((error: unknown) => {
        throw new Failure("invalid_response", `${host} sent no picture (${messageOf(error)}). Try again.`);
      });
      const path = capturePath(out, profile.home);
      const wanted = /\.jpe?g$/i.test(path) ? "jpeg" : "png";
      savePrivately(path, format === wanted ? imageData : await image[wanted]().bytes());
      printResult(context, { host, path, width, height }, [[path]]);
    });
  },
});

const area = ({ x, y, width, height }: Rect): string => [x, y, width, height].map(Math.round).join();

function clipped(text = ""): string {
  return text.length > MAX_CELL_CHARACTERS ? `${text.slice(0, MAX_CELL_CHARACTERS).toWellFormed()}…` : text;
}

export const see = command({
  description: "List a window's elements, with ids to click and type on",
  examples: ["bridge see", "bridge see --app Notes --json"],
  args: { ...WINDOW_FLAGS, ...HOST_FLAGS },
  async run(context) {
    const choice = chosenWindow(context.args);
    return withHost(context, ["inspectAccessibilityTree"], async (client, host) => {
      const seen = await inspect(client, windowContext(choice));
      if (host === LOCAL) noteSnapshot(context.profile, seen);
      const { snapshotId, metadata } = seen;
      const { applicationName: app, windowTitle: title, windowID: id } = metadata.windowContext ?? {};
      const truncated = Object.values(metadata.truncationInfo ?? {}).includes(true);
      const elements = elementsOf(seen).sort((a, b) => a.bounds.y - b.bounds.y || a.bounds.x - b.bounds.x);
      for (const warning of metadata.warnings) warn(warning);
      const result = { host, snapshotId, window: { id, app, title }, truncated, elements };
      const rows = elements.map(({ id, type, bounds, isEnabled, isSelected, label, value }) => {
        const state = [!isEnabled && "disabled", isSelected && "selected"].filter(Boolean).join() || "-";
        return [id, type, area(bounds), state, clipped(label), clipped(value)];
      });
      if (!context.json) printTable([["Snapshot", snapshotId, app ?? "", clipped(title)]]);
      printResult(context, result, [header("ID", "TYPE", "BOUNDS", "STATE", "LABEL", "VALUE"), ...rows]);
      if (truncated && !context.json) warn("The window has more elements than are listed.");
    });
  },
});

export const windows = command({
  description: "List the windows",
  examples: ["bridge windows", "bridge windows --app Notes"],
  args: { app: { ...WINDOW_FLAGS.app, description: "Only this app's: a name, bundle id or PID:N" }, ...HOST_FLAGS },
  async run(context) {
    const app = oneOf(context.args, "app")[1]?.trim();
    const found = await withHost(context, ["listApplications", "listWindows"], async (client) =>
      app ? (await windowsOf(client, app)).map((window) => ({ app, ...window })) : allWindows(client),
    );
    const rows = found.map(({ id, app, bounds, isMinimized, title }) => [
      `${id}`,
      app,
      area(bounds),
      isMinimized ? "minimized" : "-",
      title,
    ]);
    printResult(context, found, [header("ID", "APP", "BOUNDS", "STATE", "TITLE"), ...rows]);
  },
});

export const apps = command({
  description: "List the running applications",
  examples: ["bridge apps"],
  args: HOST_FLAGS,
  async run(context) {
    const found = await withHost(context, ["listApplications"], (client) =>
      client.call("listApplications", undefined, "applications"),
    );
    const rows = found.map(({ processIdentifier, name, bundleIdentifier = "-", windowCount, isActive, isHidden }) => [
      `${processIdentifier}`,
      name,
      bundleIdentifier,
      `${windowCount}`,
      isActive ? "active" : isHidden ? "hidden" : "-",
    ]);
    printResult(context, found, [header("PID", "NAME", "BUNDLE", "WINDOWS", "STATE"), ...rows]);
  },
});
