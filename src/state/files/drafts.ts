import { basename, dirname, join } from "node:path";
import { sweepDrafts } from "../../base/replace-file.ts";
import type { Profile } from "../profile.ts";
import { linkTarget } from "./text.ts";

/** Removes what a write that was killed has left of a profile's tokens, secrets and settings. */
export function sweepProfile({ hostDir, profileDir, configPath }: Profile): void {
  for (const ours of new Set([hostDir, join(hostDir, "secrets"), join(profileDir, "host")])) sweepDrafts(ours);
  sweepDrafts(profileDir, "mac-control.token");
  for (const path of [configPath, join(hostDir, "settings.json5")]) {
    try {
      const target = linkTarget(path);
      sweepDrafts(dirname(target), basename(target));
    } catch {
      // Its reader reports a path that cannot be followed.
    }
  }
}
