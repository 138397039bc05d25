import { accessSync, constants, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import type { Desktop, DesktopContext, PermissionMap, Permissions } from "../desktop.ts";
import { hasSoundServer } from "./recording.ts";

const CAMERA_NODE = /^video\d+$/;

/** Linux asks nobody for consent, so a permission says whether the thing can be reached. */
export function linuxPermissions(
  { env, settings }: Pick<DesktopContext, "env" | "settings">,
  parts: Pick<Desktop, "screen" | "input" | "notifications">,
  deviceDir = "/dev",
): Permissions {
  async function check(): Promise<PermissionMap> {
    const cameras = readdirSync(deviceDir).filter((name) => CAMERA_NODE.test(name));
    return {
      screenRecording: await succeeds(parts.screen?.displays()),
      accessibility: await succeeds(parts.input?.cursor()),
      notifications: parts.notifications !== undefined,
      camera: settings()["camera.inputs"].length > 0 || cameras.some((name) => mayOpen(join(deviceDir, name))),
      microphone: hasSoundServer(env),
      speechRecognition: false,
      appleScript: false,
    };
  }

  return {
    check,
    request: async (permission) => (await check())[permission] === true,
    watch(changed) {
      // The directory is busy, so it is watched only while a camera matters.
      if (!settings()["camera.enabled"]) return () => {};
      const watcher = watch(deviceDir, (_event, name) => CAMERA_NODE.test(name ?? "") && changed());
      watcher.on("error", changed);
      return () => watcher.close();
    },
  };
}

async function succeeds(probe: Promise<unknown> | undefined): Promise<boolean> {
  return probe !== undefined && (await Promise.allSettled([probe]))[0].status === "fulfilled";
}

function mayOpen(path: string): boolean {
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
