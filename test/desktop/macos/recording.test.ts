import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { recordScreen } from "../../../src/desktop/macos/screen/recording.ts";
import { macosScreen } from "../../../src/desktop/macos/screen/screen.ts";
import { deviceTable } from "../../commands/recording-desktop.ts";
import { scratchDir } from "../../support/scratch.ts";
import { CLOCK, simulatedScreen } from "./simulated-screen.ts";
import { standInMac } from "./stand-in-mac.ts";

const APPEND = "AVAssetWriterInputPixelBufferAdaptor -appendPixelBuffer:withPresentationTime:";
const record = (fields = {}) =>
  recordScreen({
    displayId: 3,
    durationMs: 250,
    fps: 10,
    includeAudio: true,
    path: join(scratchDir(), "a.mp4"),
    ...fields,
  });
const msOf = ({ value }) => Number(value - CLOCK) / 1e6;

test.each([true, false])(
  "a still screen gets every frame of the chosen rate, with includeAudio %p",
  async (includeAudio) => {
    using mac = simulatedScreen();
    expect(await record({ includeAudio })).toEqual({ hasAudio: includeAudio });
    const frames = mac.argumentsOf(APPEND);
    expect(frames.map(([, , time]) => msOf(time))).toEqual([0, 100, 200]);
    expect([frames[0][1], frames[2][1]]).toEqual(["first", "second"]);
    const second = (name) => mac.argumentsOf(name).map((args) => args[1]);
    expect(second("AVAssetWriter -endSessionAtSourceTime:").map(msOf)).toEqual([250]);
    expect(second("SCContentFilter -initWithDisplay:excludingWindows:")).toEqual([{ id: 3 }]);
    expect(second("SCStreamConfiguration -setCapturesAudio:")).toEqual([includeAudio]);
    const [picture] = second("AVAssetWriterInput +assetWriterInputWithMediaType:outputSettings:");
    expect(picture).toMatchObject({ AVVideoWidthKey: 4096, AVVideoHeightKey: 1154 });
    // Never the microphone, and no sound before the movie has begun.
    const names = mac.calls.map(({ name }) => name);
    expect(names.filter((name) => name.startsWith("AVCapture"))).toEqual([]);
    expect(names.find((name) => /startSession|appendSample/.test(name))).toContain("startSession");
    expect([mac.leaked(), names.includes("SCStream -stopCaptureWithCompletionHandler:")]).toEqual([[], true]);
  },
);

test.each([
  [{ "SCShareableContent -displays": [] }, "does not offer that display"],
  [{ "SCStream -startCaptureWithCompletionHandler:": (_, done) => done(1n) }, "stopped the recording"],
  [{ "AVAssetWriter -startWriting": false }, "Disk full"],
  [{ "AVAssetWriter -status": 3 }, "Disk full"],
  [{ [APPEND]: false }, "Disk full"],
])("with %j it fails clearly, and holds nothing", async (answers, problem) => {
  using mac = simulatedScreen(answers);
  await expect(record()).rejects.toMatchObject({ code: "record_failed", message: expect.stringContaining(problem) });
  expect(mac.leaked()).toEqual([]);
});

test("screen.record goes through a real child, reports its rate and sound, and leaves no file", async () => {
  using mac = standInMac({ CGPreflightScreenCaptureAccess: true });
  const child = [process.execPath, join(import.meta.dir, "fixtures/recorder-child.ts")];
  const screen = {
    ...macosScreen(mac.context, { run: async () => [{ id: 3 }] }, mac.run, child),
    lockState: async () => "unlocked",
    watchLock: () => () => {},
  };
  const { invoke } = deviceTable({
    ...mac.context,
    desktop: { screen, permissions: { check: async () => ({}) } },
    settings: () => ({}),
  });
  const result = await invoke("screen.record", { durationMs: 250, fps: 5, includeAudio: true });
  expect(result).toMatchObject({ base64: btoa("mp4"), hasAudio: true, fps: 5, durationMs: 250 });
  expect(readdirSync(join(mac.context.profile.hostDir, "captures"))).toEqual([]);
});
