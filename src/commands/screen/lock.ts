import type { LockState, Screen } from "../../desktop/desktop.ts";
import type { Client } from "../command.ts";
import { unavailable } from "../failure.ts";

function refusalFor(state: LockState): Error | undefined {
  if (state === "locked") return unavailable("COMPUTER_DESKTOP_LOCKED", "the screen is locked. Have it unlocked.");
  // Many Linux desktops have no locker to ask.
  if (state === "unlocked" || process.platform === "linux") return undefined;
  return unavailable("COMPUTER_DESKTOP_UNKNOWN", "no unlocked session was found. Log in at that computer.");
}

export async function requireUnlocked(screen: Screen): Promise<void> {
  const refusal = refusalFor(await screen.lockState());
  if (refusal) throw refusal;
}

/** Runs `work` on an unlocked screen, with a signal that aborts when it locks. */
export async function whileUnlocked<T>(
  screen: Screen | undefined,
  work: (locked: AbortSignal) => Promise<T>,
): Promise<T> {
  const lock = new AbortController();
  const changed = (state: LockState): void => {
    const refusal = refusalFor(state);
    if (refusal) lock.abort(refusal);
  };
  using watching = new DisposableStack();
  if (screen) watching.defer(screen.watchLock(changed));
  changed((await screen?.lockState()) ?? "unknown");
  lock.signal.throwIfAborted();
  return await work(lock.signal);
}

/** Tells the client whether the screen is locked for as long as it is connected, and calls `locked` when it locks. */
export function followLock(screen: Screen, client: Client, locked: (refusal: Error) => void): void {
  if (client.signal.aborted) return;
  let latest: LockState | undefined;
  const changed = (state: LockState): void => {
    const refusal = refusalFor(state);
    if (refusal) locked(refusal);
    latest = state;
    client.report("node.desktop.availability", { state });
  };
  client.signal.addEventListener("abort", screen.watchLock(changed));
  void screen
    .lockState()
    .catch((): LockState => "unknown")
    .then((state) => latest ?? changed(state));
}
