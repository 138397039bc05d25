// Against the recorder, which stands in for Apple's frameworks.
import { expect, test } from "bun:test";
import { cliDesktop } from "../../../src/desktop/macos/cli-desktop.ts";
import { waitFor } from "../../support/wait.ts";
import { standInMac } from "./stand-in-mac.ts";

test("the CLI's desktop turns the run loop, and never asks for a permission", async () => {
  const called = new Set();
  const noting = (name, answer) => [name, () => called.add(name) && answer];
  using _mac = standInMac(
    Object.fromEntries([
      noting("CFRunLoopRunInMode", 1),
      noting("CGPreflightScreenCaptureAccess", false),
      noting("CGRequestScreenCaptureAccess", false),
      noting("AXIsProcessTrusted", false),
      noting("AEDeterminePermissionToAutomateTarget", 0),
    ]),
  );
  const desktop = cliDesktop({ env: {} });
  const { signal } = new AbortController();
  try {
    expect(await desktop.permissions.check()).toEqual({ screenRecording: false, accessibility: false });
    await expect(desktop.screen.capture({ windowId: 1 }, signal)).rejects.toMatchObject({ code: "permission_missing" });
    await expect(desktop.permissions.request("screenRecording", signal)).rejects.toMatchObject({ code: "not_the_app" });
    await waitFor("a turn of the run loop", () => called.has("CFRunLoopRunInMode"));
  } finally {
    await desktop.close();
  }
  expect([...called].sort()).toEqual(["AXIsProcessTrusted", "CFRunLoopRunInMode", "CGPreflightScreenCaptureAccess"]);
});
