import { withPool } from "../../ffi/objc/objects.ts";
import { unlessAborted } from "../../process/timer.ts";

/** Makes a native call and waits for its completion handler. An abort ends the wait, not the call. */
export async function completion<T>(signal: AbortSignal, start: (done: (result: T) => void) => void): Promise<T> {
  signal.throwIfAborted();
  return unlessAborted(new Promise<T>((resolve) => withPool(() => start(resolve))), signal);
}
