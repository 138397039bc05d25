import { Failure, messageOf } from "../base/failure.ts";
import type { Desktop, Permission } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import type { Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";

/** What each family of device commands is made from. */
export interface DeviceContext {
  desktop: Desktop;
  inputQueue: InputQueue;
  profile: Profile;
  settings(): Settings;
}

/** Upstream's device commands have two codes. The reason is the start of the message, as in "CAMERA_DISABLED: ". */
export function unavailable(reason: string, message: string): Failure {
  return new Failure("UNAVAILABLE", `${reason}: ${message}`);
}

/** For `catch`: gives this reason to an error that has none yet, such as a back end's. */
export function unavailableAs(reason: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof Failure && /^[A-Z_]+$/.test(error.code) ? error : unavailable(reason, messageOf(error));
  };
}

export function invalid(message: string, reason = "INVALID_REQUEST"): Failure {
  return new Failure("INVALID_REQUEST", `${reason}: ${message}`);
}

/** Fails at once, where the system would wait for a dialog that nobody may be there to answer. */
export async function requirePermission(
  desktop: Desktop,
  permission: Permission,
  reason = "PERMISSION_MISSING",
): Promise<void> {
  if ((await desktop.permissions.check())[permission] !== false) return;
  throw unavailable(reason, `${permission}. On that computer, run: openclaw-mac permissions request ${permission}`);
}
