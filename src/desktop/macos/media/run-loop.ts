import { CoreFoundation } from "../../../ffi/frameworks/core-foundation.ts";
import { withPool } from "../../../ffi/objc/objects.ts";

/** Less than a frame. */
const TURN_SECONDS = 0.01;

/** The main queue is served only while the run loop turns, and calls from other threads only between its turns. */
export async function runUntil(done: () => boolean): Promise<void> {
  while (!done()) {
    withPool(() => CoreFoundation.CFRunLoopRunInMode(CoreFoundation.kCFRunLoopDefaultMode, TURN_SECONDS, false));
    await Bun.sleep(1);
  }
}
