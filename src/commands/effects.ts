import { codeOf } from "../base/failure.ts";
import type { Desktop, Permission } from "../desktop/desktop.ts";
import type { Audit } from "../state/audit/audit.ts";
import type { AuditEvent } from "../state/audit/record.ts";
import type { Settings } from "../state/settings.ts";
import { CommandFailure, type Unavailable, unavailable } from "./failure.ts";

interface Requirements {
  /** The table records each call, and its result may be large. */
  device?: true;
  /** The kind of its records, if it does not use the desktop. A pause waits for such a call to end. */
  kind?: "file" | "tool";
  switch?: readonly [setting: `${"camera" | "canvas" | "computer" | "screen"}.enabled`, whenOff: Unavailable];
  /** Its commands stay advertised while they are switched off, so that the agent is told why and the audit has it. */
  staysOffered?: true;
  /** The owner is shown that it is happening. */
  indicated?: true;
  permission?: Permission;
  unlocked?: true;
}

const TABLE = {
  runs: {},
  "reads-setup": {},
  "changes-policy": {},
  "uses-files": { device: true, kind: "file" },
  "calls-tool": { device: true, kind: "tool" },
  // The permission depends on the delivery.
  notifies: { device: true },
  "reads-screen": {
    device: true,
    switch: ["screen.enabled", "SCREEN_DISABLED"],
    staysOffered: true,
    indicated: true,
    permission: "screenRecording",
    unlocked: true,
  },
  // Input may wait in a queue, so its permission and the lock are checked when its turn comes.
  "sends-input": { device: true, switch: ["computer.enabled", "COMPUTER_DISABLED"], indicated: true },
  // The bridge's input and its reading of windows. Their switch closes the whole bridge.
  "uses-apps": { device: true, indicated: true },
  // Linux reports no permission where there is no camera, so the permission is checked once one is found.
  "uses-camera": { device: true, switch: ["camera.enabled", "CAMERA_DISABLED"] },
  "shows-canvas": { device: true, switch: ["canvas.enabled", "CANVAS_DISABLED"] },
} satisfies Record<string, Requirements>;

export type Effect = keyof typeof TABLE;
export const EFFECTS: Record<Effect, Requirements> = TABLE;

/** The codes that mean "not allowed", where any other means "tried, and failed". */
const DENIALS: ReadonlySet<string> = new Set([
  ...["PERMISSION_MISSING", "ACCESSIBILITY_REQUIRED", "NOT_AUTHORIZED", "permissionDenied", "PERMISSION_DENIED"],
  ...["CAMERA_DISABLED", "CANVAS_DISABLED", "COMPUTER_DISABLED", "SCREEN_DISABLED", "paused", "security-deny"],
  ...["COMPUTER_DESKTOP_LOCKED", "COMPUTER_DESKTOP_UNKNOWN"],
  ...["COMPUTER_REFUSED_action_refused", "COMPUTER_EXECUTION_CLOSED", "input_closed"],
]);

export interface Oversight {
  audit?: Audit;
  /** Throws while the owner has paused the app. Otherwise gives a signal that a pause aborts too. */
  unlessPaused?(signal: AbortSignal): AbortSignal;
  /** Starts work whose end a pause waits for. */
  track?<T>(work: () => Promise<T>): Promise<T>;
  settings?(): Settings;
  /** Returns the function that stops it. */
  onSettingsChange?(changed: () => void): () => void;
  /** Shows the owner that the screen is in use, until the result is disposed. */
  indicate?(): Disposable;
}

export function requireSwitchedOn({ settings }: Pick<Oversight, "settings">, effect: Effect): void {
  const [setting, whenOff] = EFFECTS[effect].switch ?? [];
  if (setting && whenOff && settings?.()[setting] === false)
    throw unavailable(whenOff, `on that computer, run: openclaw-mac settings set ${setting} true`);
}

/** Throws while the effect is switched off. Otherwise gives a signal that switching it off aborts too. */
function whileSwitchedOn(
  oversight: Oversight,
  effect: Effect,
  signal: AbortSignal,
  held: DisposableStack,
): AbortSignal {
  requireSwitchedOn(oversight, effect);
  if (!EFFECTS[effect].switch || !oversight.onSettingsChange) return signal;
  const switchedOff = new AbortController();
  const recheck = (): void => {
    try {
      requireSwitchedOn(oversight, effect);
    } catch (error) {
      // A file that is only half saved has switched nothing off.
      if (error instanceof CommandFailure) switchedOff.abort(error);
    }
  };
  held.defer(oversight.onSettingsChange(recheck));
  return AbortSignal.any([signal, switchedOff.signal]);
}

/** Every use of the desktop, a file or a tool: recorded, shown to the owner, and stopped by a pause or its switch. */
export async function overseen<T>(
  oversight: Oversight,
  effect: Effect,
  event: AuditEvent,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
  refusalIn?: (result: T) => string | undefined,
): Promise<T> {
  const { audit, unlessPaused, indicate } = oversight;
  const end = await audit?.begin({ ...event, verdict: "allow" });
  let guarded = signal;
  try {
    using held = new DisposableStack();
    guarded = whileSwitchedOn(oversight, effect, unlessPaused?.(signal) ?? signal, held);
    if (EFFECTS[effect].indicated) held.use(indicate?.());
    const result = await work(guarded);
    const refusal = refusalIn?.(result);
    end?.({ outcome: refusal ?? "done", refused: refusal !== undefined });
    return result;
  } catch (error) {
    // A message may quote typed text or a URL, so only the code is kept.
    const outcome = codeOf(guarded.aborted ? guarded.reason : error) ?? "failed";
    end?.({ outcome, refused: DENIALS.has(outcome) });
    throw error;
  }
}

/** Fails at once, where the system would wait for a dialog that nobody may be there to answer. */
export async function requirePermission(
  desktop: Desktop,
  permission: Permission,
  code: Unavailable = "PERMISSION_MISSING",
): Promise<void> {
  if ((await desktop.permissions.check())[permission] !== false) return;
  throw unavailable(code, `${permission}. On that computer, run: openclaw-mac permissions request ${permission}`);
}
