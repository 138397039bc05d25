import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Profile } from "../state/profile.ts";
import { SIGNATURE } from "./manager.ts";

/** Upstream has one node service for a user, under these names whatever the profile. */
const FILES = ["Library/LaunchAgents/ai.openclaw.node.plist", ".config/systemd/user/openclaw-node.service"];

/** If `openclaw node install` has installed a service for this profile: that, and how to replace it. */
export function upstreamServiceNotice({ home, name, stateDir }: Profile): string | undefined {
  const path = FILES.map((file) => join(home, file)).find((file) => {
    if (!existsSync(file)) return false;
    const text = readFileSync(file, "utf8");
    return !text.includes(SIGNATURE) && (name === "default" || text.includes(stateDir));
  });
  const profile = name === "default" ? "" : ` --profile ${name}`;
  return (
    path &&
    `OpenClaw's own node host is installed as a service (${path}), and what the Gateway sends to it runs with no sandbox or undo. To replace it, run "openclaw node uninstall", then "openclaw-mac node install${profile}".`
  );
}
