import { expect, test } from "bun:test";
import { finderStatus } from "../../../src/desktop/macos/automation.ts";
import { notify } from "../../../src/desktop/macos/notifications.ts";
import { macosPermissions } from "../../../src/desktop/macos/permissions.ts";
import { failureOf } from "../../commands/recording-desktop.ts";
import { SELF, standInMac } from "./stand-in-mac.ts";

const { signal } = new AbortController();
const AUTHORIZE = "UNUserNotificationCenter -requestAuthorizationWithOptions:completionHandler:";
const ADD = "UNUserNotificationCenter -addNotificationRequest:withCompletionHandler:";
const notice = { title: "T", body: "B", sound: "Glass", priority: "passive" };
const user = (allows) => ({
  AXIsProcessTrustedWithOptions: allows,
  CGRequestPostEventAccess: allows,
  CGRequestScreenCaptureAccess: allows,
  "AVCaptureDevice +requestAccessForMediaType:completionHandler:": (_, done) => done(allows),
  "SFSpeechRecognizer +requestAuthorization:": (done) => done(allows ? 3 : 1),
  [AUTHORIZE]: (_, __, done) => done(allows, 0n),
  [ADD]: (_, __, done) => done(0n),
});

test("check asks for nothing, and accessibility needs event posting too", async () => {
  using mac = standInMac({
    AXIsProcessTrusted: true,
    CGPreflightScreenCaptureAccess: true,
    "AVCaptureDevice +authorizationStatusForMediaType:": (media) => (media === "AVMediaTypeVideo" ? 3 : 2),
  });
  const { check } = macosPermissions(mac.run, 1);
  await check();
  const missing = { microphone: false, speechRecognition: false, accessibility: false, notifications: false };
  expect(await check()).toEqual({ screenRecording: true, camera: true, appleScript: true, ...missing });
  expect(mac.recorder.calls.filter(({ name }) => /request|WithOptions/i.test(name))).toEqual([]);
  expect(mac.ranSelf()).toEqual([expect.stringContaining("automation-child")]);
  expect(finderStatus()).toBe(0);
  expect(mac.recorder.argumentsOf("AEDeterminePermissionToAutomateTarget").map((args) => args[3])).toEqual([false]);
});

test.each([
  ["echo 'No (-1744).' >&2; exit 1", false],
  ["echo 'No (-600).' >&2; exit 1", undefined],
  ["sleep 600", undefined],
])("when Automation's reader does %s, the permission is %p and the others are still read", async (script, state) => {
  using mac = standInMac({}, { [SELF]: script });
  const { appleScript, camera } = await macosPermissions(mac.run, 1).check();
  expect([appleScript, camera]).toEqual([state, false]);
});

test.each([
  ["screenRecording", "Privacy_ScreenCapture"],
  ["camera", "Privacy_Camera"],
  ["microphone", "Privacy_Microphone"],
  ["speechRecognition", "Privacy_SpeechRecognition"],
  ["appleScript", "Privacy_Automation"],
  ["accessibility", "Privacy_Accessibility"],
  ["notifications", "Notifications-Settings.extension"],
])("only a denial of %s opens its pane", async (name, pane) => {
  for (const allows of [true, false]) {
    using mac = standInMac(user(allows), allows ? {} : { "bin/osascript": "echo 'No. (-1743)' >&2; exit 1" });
    expect(await macosPermissions(mac.run, 1).request(name, signal)).toBe(allows);
    expect(mac.ran().filter((line) => line.startsWith("open"))).toEqual(allows ? [] : [expect.stringContaining(pane)]);
  }
});

test("nothing is asked where asking would end the process", async () => {
  using mac = standInMac(user(true));
  const request = (name, parent = 1) => failureOf(macosPermissions(mac.run, parent).request(name, signal));
  expect(await request("speechRecognition", 500)).toContain("Another program started");
  const KEY = "NSBundle -objectForInfoDictionaryKey:";
  const whole = mac.recorder.answers[KEY];
  mac.recorder.answers[KEY] = (_, key) => (key.includes("Usage") ? null : whole(_, key));
  expect(await request("camera")).toContain("no NSCameraUsageDescription");
  mac.recorder.answers[KEY] = "another-executable";
  expect(await request("screenRecording")).toStartWith("not_the_app");
  expect(await failureOf(notify(notice, signal))).toStartWith("not_the_app");
  expect((await macosPermissions(mac.run).check()).notifications).toBe(false);
  expect(mac.recorder.calls.filter(({ name }) => /request|^UN/i.test(name))).toEqual([]);
});

test("the state of notifications is read afresh each time", async () => {
  using mac = standInMac();
  const { check } = macosPermissions(mac.run, 1);
  const states = [];
  for (const status of [0, 2, 1, 3]) {
    mac.recorder.answers["UNNotificationSettings -authorizationStatus"] = status;
    states.push((await check()).notifications);
  }
  expect(states).toEqual([false, true, false, true]);
});

test("an unanswered prompt can be abandoned", async () => {
  using mac = standInMac();
  const leaving = new AbortController();
  const asked = macosPermissions(mac.run, 1).request("camera", leaving.signal);
  leaving.abort(new Error("left"));
  await expect(asked).rejects.toThrow("left");
});

test("a watch hears notifications until it is stopped", () => {
  using mac = standInMac();
  let changes = 0;
  const stop = macosPermissions(mac.run).watch(() => changes++);
  mac.recorder.implemented.get("-perform:")(0n);
  stop();
  expect(changes).toBe(1);
  expect(mac.recorder.argumentsOf("NSNotificationCenter -removeObserver:name:object:")).toHaveLength(2);
});

test("a notification is added only once allowed, and a refusal is reported", async () => {
  using mac = standInMac(user(false));
  expect(await failureOf(notify(notice, signal))).toStartWith("UNAVAILABLE NOT_AUTHORIZED");
  Object.assign(mac.recorder.answers, user(true));
  await notify(notice, signal);
  const set = mac.recorder.calls.filter(({ name }) => name.includes("-set")).map(({ args }) => args[1]);
  expect(set).toMatchObject(["T", "B", 0, { args: ["Glass"] }]);
  mac.recorder.answers[ADD] = (_, __, done) => done(1n);
  expect(await failureOf(notify(notice, signal))).toStartWith("notify_failed");
});
