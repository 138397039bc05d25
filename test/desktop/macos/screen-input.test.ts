import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputQueue } from "../../../src/desktop/input-queue.ts";
import { macosInput } from "../../../src/desktop/macos/input.ts";
import { macosPermissions } from "../../../src/desktop/macos/permissions.ts";
import { macosScreen } from "../../../src/desktop/macos/screen/screen.ts";
import { deviceTable, failureOf } from "../../commands/recording-desktop.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { standInMac } from "./stand-in-mac.ts";

const { signal } = new AbortController();
const session = { kCGSessionLoginDoneKey: true, kCGSSessionOnConsoleKey: true };
const world = {
  AXIsProcessTrusted: true,
  CGPreflightPostEventAccess: true,
  CGPreflightScreenCaptureAccess: true,
  CGSessionCopyCurrentDictionary: session,
  CGGetActiveDisplayList: (_, ids, count) => void [ids.set([7, 3]), count.set([2])],
  CGDisplayPixelsHigh: 100,
  "NSEvent +mouseLocation": { x: 5, y: 90 },
  "NSScreen +screens": [
    { NSScreenNumber: 7, frame: { x: 0, y: 0, width: 200, height: 100 } },
    { NSScreenNumber: 3, frame: { x: -50, y: 100, width: 80, height: 60 } },
  ],
  "NSScreen -frame": (screen) => screen.frame,
  "NSScreen -deviceDescription": (screen) => screen,
  "NSScreen -localizedName": "Panel",
  "NSScreen -backingScaleFactor": 2,
  CGEventCreateMouseEvent: (_, type, { x, y }) => [`mouse ${type} ${x},${y}`],
  CGEventCreateKeyboardEvent: (_, code, down) => [code, down ? "down" : "up"],
  CGEventCreateScrollWheelEvent2: (_, ...args) => [`scroll ${args}`],
  CGEventSetIntegerValueField: (event, _, clicks) => event.push(`x${clicks}`),
  CGEventKeyboardSetUnicodeString: (event, _, units) => event.push(String.fromCharCode(...units)),
  CGEventSetFlags: (event, flags) => flags && event.push(flags.toString(16)),
  "NSEvent +eventWithCGEvent:": (event) => event,
  // Two keys of a French keyboard.
  "NSEvent -charactersByApplyingModifiers:": ([code], flags) =>
    ({ 12: "aA", 18: "&1" })[code]?.[flags & 0x20000 ? 1 : 0],
};

function commandsOn(mac) {
  const desktop = {
    permissions: macosPermissions(mac.run),
    screen: macosScreen(mac.context, mac.main, mac.run),
    input: macosInput(mac.main),
  };
  const context = {
    desktop,
    inputQueue: new InputQueue(desktop.input),
    settings: () => ({ "computer.enabled": true }),
  };
  return deviceTable(context).invoke;
}

const posted = (mac) =>
  mac.recorder
    .argumentsOf("CGEventPost")
    .map(([, event]) => event.join(" "))
    .join("; ");
const leftFiles = (mac) => existsSync(dirname(mac.ran()[0].split(" ").at(-1)));

test("a snapshot of a display above the main one, and a double click in it", async () => {
  using mac = standInMac(world);
  const invoke = commandsOn(mac);
  const { displayFrameId, width } = await invoke("screen.snapshot", { maxWidth: 80 });
  expect(mac.ran()[0]).toStartWith(`screencapture -x -tpng -C -D2 ${mac.context.profile.hostDir}/captures/`);
  expect([width, leftFiles(mac)]).toEqual([80, false]);
  await invoke("computer.act", { action: "double_click", x: 10, y: 20, refWidth: 80, displayFrameId });
  expect(posted(mac).replaceAll(" -40,-40", "@")).toBe("mouse 5@; mouse 1@ x1; mouse 2@ x1; mouse 1@ x2; mouse 2@ x2");
});

test.each([
  [{ action: "key", keys: "cmd+a" }, "55 down 100000; 12 down 100000; 12 up 100000; 55 up"],
  [{ action: "key", keys: "1" }, "18 down 20000; 18 up"],
  [{ action: "key", keys: "left" }, "123 down 800000; 123 up"],
  [{ action: "type", text: "👍🏽" }, "0 down 👍🏽; 0 up 👍🏽"],
  [{ action: "scroll", scrollDirection: "down", screenIndex: 1 }, "scroll 1,2,-15,0,0"],
])("%j posts its events", async (params, expected) => {
  using mac = standInMac(world);
  await commandsOn(mac)("computer.act", params);
  expect(posted(mac)).toBe(expected);
});

test("the cursor, a drag, and a key that the layout lacks", async () => {
  using mac = standInMac(world);
  const input = macosInput(mac.main);
  expect(await input.cursor()).toEqual({ x: 5, y: 10 });
  await input.post({ kind: "move", to: { x: 1, y: 2 }, held: "middle", modifiers: [] });
  expect(await failureOf(input.post({ kind: "key", key: { character: "z" }, down: true, modifiers: [] }))).toStartWith(
    "invalid_key",
  );
  expect(posted(mac)).toBe("mouse 27 1,2 x1");
});

describeWith(["ffmpeg"], "an area", () => {
  test("is cut from each display that it touches, at the finer scale", async () => {
    const dir = scratchDir();
    // ffmpeg writes the bottom row first, with 3 or 4 bytes for a pixel.
    const draw = (flag, source, format) =>
      Bun.$`ffmpeg -v error -f lavfi -i ${source} -frames:v 1 -pix_fmt ${format} ${join(dir, `${flag}.bmp`)}`;
    await draw("-D1", "color=s=400x200,format=gbrp,geq=r=X:g=Y:b=1", "bgra");
    await draw("-D2", "color=s=80x60,format=gbrp,geq=r=X:g=Y:b=2", "bgr24");
    const scales = { "NSScreen -backingScaleFactor": (screen) => (screen.NSScreenNumber === 7 ? 2 : 1) };
    using mac = standInMac({ ...world, ...scales }, { "sbin/screencapture": `cp ${dir}/$4.bmp "$5"` });
    const area = { x: 29, y: -1, width: 2, height: 2 };
    const picture = await macosScreen(mac.context, mac.main, mac.run).capture({ area }, signal);
    const png = await new Bun.Image(picture).png().bytes();
    const rgb = await Bun.$`ffmpeg -v error -i - -f rawvideo -pix_fmt rgb24 - < ${png}`.bytes();
    expect(rgb.toHex().match(/.{24}/g)).toEqual([
      ...Array(2).fill("4f3b024f3b02000000000000"),
      "3a00013b00013c00013d0001",
      "3a01013b01013c01013d0101",
    ]);
  });
});

test("the displays are woken as by the user", async () => {
  using mac = standInMac(world);
  await macosScreen(mac.context, mac.main, mac.run).keepAwake();
  expect(mac.recorder.argumentsOf("IOPMAssertionDeclareUserActivity")).toMatchObject([[expect.any(String), 0, {}]]);
});

test.each([
  ["exit 0", "capture_failed"],
  ["exit 1", "tool_failed"],
  ["sleep 60", "left"],
])("a capture that ends by %s leaves no file", async (script, error) => {
  using mac = standInMac(world, { "sbin/screencapture": script });
  const leaving = new AbortController();
  const outcome = failureOf(macosScreen(mac.context, mac.main, mac.run).capture({ windowId: 9 }, leaving.signal));
  if (error === "left") await waitFor("the capture", () => mac.ran()[0]).then(() => leaving.abort(new Error("left")));
  expect(await outcome).toContain(error);
  expect(mac.ran()[0]).toContain("-o -l9");
  expect(leftFiles(mac)).toBe(false);
});

test("nothing is captured without the permission", async () => {
  using mac = standInMac();
  expect(await failureOf(macosScreen(mac.context, mac.main, mac.run).capture({ windowId: 9 }, signal))).toStartWith(
    "permission_missing",
  );
  expect(mac.ran()).toEqual([]);
});

test("each change of the lock is told once", () => {
  using mac = standInMac(world);
  const states = [];
  const stop = macosScreen(mac.context, mac.main, mac.run).watchLock((state) => states.push(state));
  for (const now of [
    { ...session, CGSSessionScreenIsLocked: true },
    session,
    session,
    { kCGSessionLoginDoneKey: true },
    null,
  ]) {
    mac.recorder.answers.CGSessionCopyCurrentDictionary = now;
    mac.recorder.implemented.get("-perform:")(0n);
  }
  stop();
  expect(states).toEqual(["locked", "unlocked", "locked", "unknown"]);
});
