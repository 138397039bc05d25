import { Failure } from "../../base/failure.ts";

/** As long as upstream waits for a lock. */
export const WAIT_MS = 5000;
/** How long a file that has vanished may take to come back, when it or its folder is being replaced. */
export const RETURN_MS = 2000;
const LONGEST_PAUSE_MS = 25;

/** Another program is in the way, with a lock or a save. It is also what the caller is told if that lasts. */
export class NotYet extends Failure {}

let serving = false;
let retrying = false;

/** For a process that serves requests: until this is disposed, no wait holds its thread. */
export function neverBlock(): Disposable {
  serving = true;
  return {
    [Symbol.dispose]() {
      serving = false;
    },
  };
}

export function isServing(): boolean {
  return serving;
}

/** Whether a NotYet that is thrown now leads to another try. */
export function willRetry(): boolean {
  return retrying;
}

/** Yields each pause that it needs between two tries. */
function* tries<T>(action: () => T): Generator<number, T> {
  const deadline = performance.now() + WAIT_MS;
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const outer = retrying;
    retrying = true;
    try {
      return action();
    } catch (error) {
      if (!(error instanceof NotYet) || performance.now() > deadline) throw error;
    } finally {
      retrying = outer;
    }
    yield pause;
  }
}

/** Runs the synchronous `action` at once, and again while it throws NotYet. */
export async function eventually<T>(action: () => T, signal?: AbortSignal): Promise<T> {
  const attempts = tries(action);
  for (;;) {
    signal?.throwIfAborted();
    const { done, value } = attempts.next();
    if (done) return value;
    await Bun.sleep(value);
  }
}

/** The same for a caller that cannot await. A process that serves requests tries only once. */
export function blocking<T>(action: () => T): T {
  if (serving || retrying) return action();
  const attempts = tries(action);
  for (;;) {
    const { done, value } = attempts.next();
    if (done) return value;
    Bun.sleepSync(value);
  }
}
