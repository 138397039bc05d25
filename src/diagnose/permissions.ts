import type { Permission } from "../desktop/desktop.ts";

const LINUX_REMEDIES: Partial<Record<Permission, string>> = {
  screenRecording: "Start the app in an X11 session, with DISPLAY and XAUTHORITY set.",
  accessibility: "Start the app in an X11 session whose server has the XTEST extension.",
  camera: "Connect a camera, and join the group that owns /dev/video*, usually video.",
  microphone: "Start the app in a session with PulseAudio or PipeWire. A clip without sound needs neither.",
  notifications: "Install notify-send, and restart the app in a desktop session.",
};

export function existsHere(name: Permission): boolean {
  return process.platform === "darwin" || name in LINUX_REMEDIES;
}

/** What the owner can do about a missing permission. */
export function remedy(name: Permission): string {
  if (process.platform === "darwin") {
    // macOS tells only a new process of this grant.
    const restart = name === "screenRecording" ? " Then quit the app and open it again." : "";
    return `Allow OpenClaw in System Settings, under Privacy & Security or Notifications.${restart}`;
  }
  return LINUX_REMEDIES[name] ?? "Linux has no such permission, so there is nothing to grant.";
}
