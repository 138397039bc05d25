import { Failure } from "../../base/failure.ts";
import { unlessAborted } from "../../process/timer.ts";

/** As long as upstream waits for a lock. */
export const WAIT_MS = 5000;
/** How long a file that has vanished may take to come back, when it or its folder is being replaced. */
export const RETURN_MS = 2000;
const LONGEST_PAUSE_MS = 25;

/** Another program is in the way, with a lock or a save. It is also what the caller is told if that lasts. */
export class NotYet extends Failure {
  /** With `until`, the next try comes when that settles, however long it takes. */
  constructor(
    code: Failure["code"],
    message: string,
    readonly until?: Promise<void>,
  ) {
    super(code, message);
  }
}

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
function* tries<T>(action: () => T): Generator<number | Promise<void>, T> {
  let deadline = performance.now() + WAIT_MS;
  for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const outer = retrying;
    let until: Promise<void> | undefined;
    retrying = true;
    try {
      return action();
    } catch (error) {
      if (!(error instanceof NotYet)) throw error;
      until = error.until;
      if (!until && performance.now() > deadline) throw error;
    } finally {
      retrying = outer;
    }
    yield until ?? pause;
    if (until) deadline = performance.now() + WAIT_MS;
  }
}

/** Runs the synchronous `action` at once, and again while it throws NotYet. */
export async function eventually<T>(action: () => T, signal?: AbortSignal): Promise<T> {
  const attempts = tries(action);
  for (;;) {
    signal?.throwIfAborted();
    const { done, value } = attempts.next();
    if (done) return value;
    if (typeof value === "number") await Bun.sleep(value);
    else await (signal ? unlessAborted(value, signal) : value);
  }
}

/** The same for a caller that cannot await. A process that serves requests tries only once. */
export function blocking<T>(action: () => T): T {
  if (serving || retrying) return action();
  const attempts = tries(action);
  for (;;) {
    const { done, value } = attempts.next();
    if (done) return value;
    // Only a process that serves requests is given a promise to wait for.
    Bun.sleepSync(value as number);
  }
}
