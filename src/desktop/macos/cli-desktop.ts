import { Failure } from "../../base/failure.ts";
import { CoreFoundation } from "../../ffi/frameworks/core-foundation.ts";
import { NativeRuntime } from "../../ffi/objc/native.ts";
import { withPool } from "../../ffi/objc/objects.ts";
import { ensureRuntime } from "../../ffi/objc/runtime.ts";
import type { Desktop, DesktopContext } from "../desktop.ts";
import { macosDesktop } from "./desktop.ts";
import { macosGrants } from "./grants.ts";
import { applePrograms } from "./programs.ts";
import type { MainThread } from "./threads/main-thread.ts";
import { mainJobs } from "./threads/main-thread.ts";

const TURN_EVERY_MS = 50;

/** The Mac's desktop for one short command, which is on the main thread already. It opens no window and asks for nothing. */
export function cliDesktop(context: DesktopContext): Desktop {
  ensureRuntime(() => new NativeRuntime());
  const jobs: Record<string, (...args: never[]) => unknown> = mainJobs(() => {});
  const main: MainThread = {
    run: async (name, ...args) => withPool(() => jobs[name]?.(...(args as never[]))) as never,
    on: () => () => {},
  };
  const { screen, input, apps, elements, permissions, close } = macosDesktop(context, main);
  const { screenRecording, accessibility } = macosGrants(applePrograms(context.env));
  // AppKit learns of a lock, or of another app in front, only while this thread's run loop turns.
  const turning = setInterval(
    () => withPool(() => CoreFoundation.CFRunLoopRunInMode(CoreFoundation.kCFRunLoopDefaultMode, 0, false)),
    TURN_EVERY_MS,
  );
  return {
    screen,
    input,
    apps,
    elements,
    permissions: {
      watch: permissions.watch,
      check: async () =>
        withPool(() => ({ screenRecording: screenRecording.read(), accessibility: accessibility.read() })),
      request: () => Promise.reject(new Failure("not_the_app", "Only OpenClaw.app can ask for a permission.")),
    },
    close() {
      clearInterval(turning);
      return close();
    },
  };
}
