import type { Failure } from "../../base/failure.ts";
import type { LockState, Screen } from "../../desktop/desktop.ts";
import type { Connection } from "../../gateway/connection.ts";
import { unavailable } from "../context.ts";

function refusalFor(state: LockState): Failure | undefined {
  if (state === "locked") return unavailable("COMPUTER_DESKTOP_LOCKED", "the screen is locked. Have it unlocked.");
  // Many Linux desktops have no locker to ask.
  if (state === "unlocked" || process.platform === "linux") return undefined;
  return unavailable("COMPUTER_DESKTOP_UNKNOWN", "no unlocked session was found. Log in at that computer.");
}

export async function requireUnlocked(screen: Screen): Promise<void> {
  const refusal = refusalFor(await screen.lockState());
  if (refusal) throw refusal;
}

/** While the connection lasts, tells the Gateway whether the screen is locked, and calls `locked` when it locks. */
export function followLock(screen: Screen, connection: Connection, locked: (refusal: Failure) => void): void {
  if (connection.signal.aborted) return;
  let latest: LockState | undefined;
  const report = (): void => {
    const event = { event: "node.desktop.availability", payloadJSON: JSON.stringify({ state: latest }) };
    // It is refused until the node is approved, and sent again then.
    if (latest) connection.request("node.event", event).catch(() => {});
  };
  const changed = (state: LockState): void => {
    const refusal = refusalFor(state);
    if (refusal) locked(refusal);
    latest = state;
    report();
  };
  connection.signal.addEventListener("abort", screen.watchLock(changed));
  connection.onEvent((event) => event === "node.pair.resolved" && report());
  void screen
    .lockState()
    .catch((): LockState => "unknown")
    .then((state) => latest ?? changed(state));
}
