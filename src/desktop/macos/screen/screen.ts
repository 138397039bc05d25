import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../../base/failure.ts";
import { CoreGraphics } from "../../../ffi/frameworks/core-graphics.ts";
import { IOKit } from "../../../ffi/frameworks/iokit.ts";
import { nsString, withPool } from "../../../ffi/objc/objects.ts";
import type { DesktopContext, Display, Screen } from "../../desktop.ts";
import { overlap } from "../../geometry.ts";
import { captureFolder } from "../../scratch.ts";
import { CHILD_ARGV, MediaChild, PATIENCE_MS } from "../media/parent.ts";
import { RESULTS } from "../media/wire.ts";
import type { RunProgram } from "../programs.ts";
import type { MainThread } from "../threads/main-thread.ts";
import { cutOut } from "./cut-out.ts";
import { screenLock } from "./lock.ts";

const MAX_DISPLAYS = 32;

/** Without the grant a capture would prompt, or show the wallpaper alone. */
function requireGrant(): void {
  if (withPool(() => CoreGraphics.CGPreflightScreenCaptureAccess())) return;
  const remedy = "Run: openclaw-mac permissions request screenRecording";
  throw new Failure("permission_missing", `Screen recording is not allowed. ${remedy}`);
}

/** screencapture counts the active displays from 1, the main one first. */
function displayFlag({ id }: Display): string {
  const [ids, count] = [new Uint32Array(MAX_DISPLAYS), new Uint32Array(1)];
  CoreGraphics.CGGetActiveDisplayList(ids.length, ids, count);
  const at = ids.subarray(0, count[0]).indexOf(id);
  if (at < 0) throw new Failure("capture_failed", "That display is asleep or has gone. Try again.");
  return `-D${at + 1}`;
}

export function macosScreen(
  { profile, env }: Pick<DesktopContext, "profile" | "env">,
  main: MainThread,
  run: RunProgram,
  childArgv = CHILD_ARGV,
): Screen {
  /** The last declaration of activity, which the next one renews. */
  const assertion = new Uint32Array(1);

  async function screencapture(format: "png" | "bmp", flags: string[], signal: AbortSignal): Promise<Buffer> {
    await using folder = await captureFolder(profile);
    const path = join(folder.path, `screen.${format}`);
    await run("screencapture", ["-x", `-t${format}`, ...flags, path], signal);
    if (Bun.file(path).size > 0) return await readFile(path);
    const causes = "The window may have closed, or the display be asleep.";
    throw new Failure("capture_failed", `screencapture saved nothing. ${causes}`);
  }

  return {
    ...screenLock(),
    displays: () => main.run("listDisplays"),
    async keepAwake() {
      const reason = "An agent is using the screen";
      withPool(() =>
        IOKit.IOPMAssertionDeclareUserActivity(nsString(reason), IOKit.IOPMUserActiveType.Local, assertion),
      );
    },
    // A display shows the pointer, and a window has no shadow.
    async capture(target, signal) {
      requireGrant();
      if ("windowId" in target) return screencapture("png", ["-o", `-l${target.windowId}`], signal);
      const displays = (await main.run("listDisplays")).filter(({ bounds }) => overlap(bounds, target.area));
      if (displays.length === 0)
        throw new Failure("capture_failed", "That area is off the screen. List the displays again.");
      const whole = displays.find(({ bounds }) => Bun.deepEquals(bounds, target.area));
      if (whole) return screencapture("png", ["-C", displayFlag(whole)], signal);
      return cutOut(target.area, displays, (display) => screencapture("bmp", ["-C", displayFlag(display)], signal));
    },
    async record({ display, ...video }, signal) {
      requireGrant();
      await using child = new MediaChild("recorder", childArgv, env);
      const request = { job: "record", displayId: display.id, ...video } as const;
      return await child.ask(request, RESULTS.clip, video.durationMs + PATIENCE_MS, signal);
    },
  };
}
