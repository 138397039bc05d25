import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../../../base/failure.ts";
import { CoreGraphics } from "../../../ffi/frameworks/core-graphics.ts";
import { withPool } from "../../../ffi/objc/objects.ts";
import type { Rect, Screen } from "../../desktop.ts";
import type { RunProgram } from "../programs.ts";
import type { MainThread } from "../threads/main-thread.ts";
import { screenLock } from "./lock.ts";

/** Beyond the recording's own length. */
const FINISH_TIMEOUT_MS = 30_000;
/** H.264. A Retina display's own size would soon be too much to send. */
const VIDEO_PRESET = "Preset1920x1080";

function areaFlag({ x, y, width, height }: Rect): string {
  return `-R${[x, y, width, height].map(Math.round)}`;
}

export function macosScreen(main: MainThread, run: RunProgram): Screen {
  /** Runs screencapture and calls `use` with the file, which is removed afterwards. */
  async function captured<T>(
    { name, flags, timeoutMs }: { name: string; flags: string[]; timeoutMs?: number },
    signal: AbortSignal,
    use: (path: string) => Promise<T>,
  ): Promise<T> {
    // Without the grant it would prompt, or show the wallpaper alone.
    if (!withPool(() => CoreGraphics.CGPreflightScreenCaptureAccess()))
      throw new Failure(
        "permission_missing",
        "Screen recording is not allowed. Run: openclaw-mac permissions request screenRecording",
      );
    await using directory = await mkdtempDisposable(join(tmpdir(), "openclaw-screen-"));
    const path = join(directory.path, name);
    await run("screencapture", ["-x", ...flags, path], signal, timeoutMs);
    if (Bun.file(path).size === 0)
      throw new Failure(
        "capture_failed",
        "screencapture saved nothing. The window may have closed, or the display be asleep.",
      );
    return await use(path);
  }

  return {
    ...screenLock(),
    displays: () => main.run("listDisplays"),
    capture(target, signal) {
      // An area shows the pointer, and a window has no shadow.
      const flags = "area" in target ? ["-C", areaFlag(target.area)] : ["-o", `-l${target.windowId}`];
      return captured({ name: "screen.png", flags: ["-tpng", ...flags] }, signal, (path) => Bun.file(path).bytes());
    },
    // screencapture sets its own frame rate, and the only sound it offers is the microphone's, which nobody asked for.
    record({ display, durationMs, path }, signal) {
      const seconds = durationMs / 1000;
      const flags = ["-v", `-V${Math.ceil(seconds)}`, areaFlag(display.bounds)];
      const timeoutMs = durationMs + FINISH_TIMEOUT_MS;
      return captured({ name: "screen.mov", flags, timeoutMs }, signal, async (movie) => {
        const files = ["--source", movie, "--output", path];
        await run("avconvert", ["--preset", VIDEO_PRESET, ...files, "--duration", `${seconds}`], signal, timeoutMs);
        return { hasAudio: false };
      });
    },
  };
}
