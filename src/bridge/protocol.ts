import { join } from "node:path";
import { expandHome, type Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";

/** We speak 1.0 to 1.12. From 1.29 a host must be attested by Peekaboo's own signing teams. */
export const PROTOCOL_MAJOR = 1;
export const NEWEST_MINOR = 12;
export const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
/** For a request to arrive, and again for its reply to be collected. */
export const TRANSFER_MS = 10_000;

/** On macOS the name is our own: current clients reject a third party at OpenClaw's `bridge.sock`. */
export function bridgeSocketPath(
  profile: Profile,
  settings: Pick<Settings, "bridge.socket">,
  platform: string = process.platform,
): string {
  const chosen = settings["bridge.socket"];
  if (chosen) return expandHome(chosen, profile.home);
  if (platform !== "darwin") return join(profile.stateDir, "bridge.sock");
  return join(profile.home, "Library/Application Support/OpenClaw", `host-${profile.name}.sock`);
}
