import { expect, test } from "bun:test";
import { macosApps } from "../../../src/desktop/macos/apps.ts";
import { failureOf } from "../../commands/recording-desktop.ts";
import { standInMac } from "./stand-in-mac.ts";

const { signal } = new AbortController();
const cgWindow = (id, kCGWindowName, kCGWindowIsOnscreen, rest = {}) => ({
  ...{ kCGWindowNumber: id, kCGWindowName, kCGWindowIsOnscreen, kCGWindowOwnerPID: -42 },
  ...{ kCGWindowBounds: [1, 2, 30, 40], ...rest },
});
const axWindow = (AXTitle, AXMinimized) => ({ AXTitle, AXMinimized, AXPosition: [1, 2], AXSize: [30, 40] });
const WINDOWS = [
  cgWindow(1, "Menu", true, { kCGWindowLayer: 24 }),
  cgWindow(2, "Ours", true, { kCGWindowOwnerPID: process.pid }),
  cgWindow(3, "Away", false),
  cgWindow(4, "Front", true),
  cgWindow(5, "", false),
];

function macWithEditor() {
  const mac = standInMac({
    "NSWorkspace -runningApplications": [{ policy: 0 }, { policy: 1 }],
    "NSRunningApplication -activationPolicy": (app) => app.policy,
    "NSRunningApplication -processIdentifier": -42,
    "NSRunningApplication -localizedName": "Editor",
    "NSRunningApplication -bundleIdentifier": null,
    "NSRunningApplication -isActive": true,
    "NSRunningApplication -terminate": true,
    "NSURL -path": "/Editor.app",
    "NSObject -isKindOfClass:": true,
    CGWindowListCopyWindowInfo: (options) => WINDOWS.filter((window) => !(options & 1) || window.kCGWindowIsOnscreen),
    CGRectMakeWithDictionaryRepresentation: (bounds, into) => !into.set(bounds),
    AXValueGetValue: (pair, _, into) => !into.set(pair),
    AXUIElementCreateApplication: { AXWindows: [axWindow("Front", false), axWindow("Away - Editor", true)] },
    AXUIElementCopyAttributeValue: (element, name, into) => void into.set([mac.recorder.handOver(element[name])]),
  });
  return mac;
}

test("apps and ordinary windows are listed, and a minimized one is raised", async () => {
  using mac = macWithEditor();
  const apps = macosApps(mac.run);
  expect(await apps.list()).toEqual([{ pid: -42, name: "Editor", path: "/Editor.app", active: true, hidden: false }]);
  const windows = await apps.windows();
  expect(windows).toMatchObject([
    { id: 4, focused: true, minimized: false, bounds: { x: 1, y: 2, width: 30, height: 40 } },
    { id: 3, onScreen: false, minimized: true },
  ]);
  await apps.raise(windows[1]);
  expect(await failureOf(apps.raise({ ...windows[1], title: "" }))).toStartWith("window_not_found");
  expect(mac.recorder.argumentsOf("AXUIElementPerformAction")).toMatchObject([
    [{ AXTitle: "Away - Editor" }, "AXRaise"],
  ]);
  const flags = mac.recorder.argumentsOf("AXUIElementSetAttributeValue").map(([, name, on]) => `${name} ${on}`);
  expect(flags).toEqual(["AXMinimized false", "AXMain true", "AXFrontmost true"]);
});

test("another app can be activated and quit, and ours cannot", async () => {
  using mac = macWithEditor();
  const apps = macosApps(mac.run);
  await apps.activate(-42);
  await apps.quit(-42, false);
  expect(await failureOf(apps.quit(-42, true))).toStartWith("quit_failed");
  expect(await failureOf(apps.quit(process.pid, false))).toStartWith("app_not_found");
  expect(mac.recorder.argumentsOf("NSRunningApplication -terminate")).toHaveLength(1);
});

test("an app is launched by id or name, never by path", async () => {
  const open = `[ "$*" = "-a zoom.us" ] || { echo "Unable to find application named $2" >&2; exit 1; }`;
  using mac = standInMac({}, { "bin/open": open });
  const apps = macosApps(mac.run);
  await apps.launch(" zoom.us ", signal);
  for (const name of ["Not There", "/tmp/A.app", "-n", "..", ""])
    expect(await failureOf(apps.launch(name, signal))).toStartWith("app_not_found");
  expect(mac.ran()).toEqual(["open -b zoom.us", "open -a zoom.us", "open -a Not There"]);
});
