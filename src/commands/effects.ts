import { codeOf } from "../base/failure.ts";
import type { Desktop, Permission } from "../desktop/desktop.ts";
import type { Audit } from "../state/audit/audit.ts";
import type { AuditEvent } from "../state/audit/record.ts";
import { type Unavailable, unavailable } from "./failure.ts";

interface Requirements {
  /** It uses the desktop: each call is recorded, and its result may be large. */
  device?: true;
  switch?: readonly [setting: `${"camera" | "canvas" | "computer"}.enabled`, whenOff: Unavailable];
  permission?: Permission;
  unlocked?: true;
}

const TABLE = {
  runs: {},
  "reads-setup": {},
  "changes-policy": {},
  // The permission depends on the delivery.
  notifies: { device: true },
  "reads-screen": { device: true, permission: "screenRecording", unlocked: true },
  // Input may wait in a queue, so its permission and the lock are checked when its turn comes.
  "sends-input": { device: true, switch: ["computer.enabled", "COMPUTER_DISABLED"] },
  // Linux reports no permission where there is no camera, so the permission is checked once one is found.
  "uses-camera": { device: true, switch: ["camera.enabled", "CAMERA_DISABLED"] },
  "shows-canvas": { device: true, switch: ["canvas.enabled", "CANVAS_DISABLED"] },
} satisfies Record<string, Requirements>;

export type Effect = keyof typeof TABLE;
export const EFFECTS: Record<Effect, Requirements> = TABLE;

/** The codes that mean "not allowed", where any other means "tried, and failed". */
const DENIALS: ReadonlySet<string> = new Set([
  ...["PERMISSION_MISSING", "ACCESSIBILITY_REQUIRED", "NOT_AUTHORIZED", "permissionDenied"],
  ...["CAMERA_DISABLED", "CANVAS_DISABLED", "COMPUTER_DISABLED", "paused"],
  ...["COMPUTER_DESKTOP_LOCKED", "COMPUTER_DESKTOP_UNKNOWN"],
  ...["COMPUTER_REFUSED_action_refused", "COMPUTER_EXECUTION_CLOSED", "input_closed"],
]);

export interface Oversight {
  audit?: Audit;
  /** Throws while the owner has paused the app. Otherwise gives a signal that a pause aborts too. */
  unlessPaused?(signal: AbortSignal): AbortSignal;
}

/** Every use of the desktop, from any front door: recorded before it starts, stopped by a pause, and its end recorded. */
export async function overseen<T>(
  { audit, unlessPaused }: Oversight,
  event: AuditEvent,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
  refusalIn?: (result: T) => string | undefined,
): Promise<T> {
  const end = await audit?.begin({ ...event, verdict: "allow" });
  let guarded = signal;
  try {
    guarded = unlessPaused?.(signal) ?? signal;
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
