import { withPool } from "../../ffi/objc/objects.ts";

/** Makes a native call and waits for its completion handler. An abort ends the wait, not the call. */
export async function completion<T>(signal: AbortSignal, start: (done: (result: T) => void) => void): Promise<T> {
  signal.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const abort = (): void => reject(signal.reason);
  signal.addEventListener("abort", abort);
  try {
    withPool(() => start(resolve));
    return await promise;
  } finally {
    signal.removeEventListener("abort", abort);
  }
}
