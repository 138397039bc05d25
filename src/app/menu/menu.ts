import type { NodeStatus } from "../../api/admin-wire.ts";
import type { PrimaryStatus } from "../../api/control-wire.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { type Menu, type MenuItem, PERMISSIONS, type Permission, type PermissionMap } from "../../desktop/desktop.ts";
import { timeLeft } from "../../desktop/time-left.ts";
import type { Listed } from "../prompts/prompt-queue.ts";

/** A menu item is one line, and the menu is as wide as its longest. */
const ROW = /\S.{0,59}(?=\s|$)|\S{60}/gu;
const MAX_ROWS = 6;
const COMMAND_START = /^.{0,40}/su;

export const SWITCHES = {
  "screen.enabled": "Allow Screen Capture",
  "camera.enabled": "Allow Camera",
  "canvas.enabled": "Allow Canvas",
  "computer.enabled": "Allow Computer Control",
} as const;

export type Switch = keyof typeof SWITCHES;

const PERMISSION_NAMES: Record<Permission, string> = {
  screenRecording: "Screen Recording",
  camera: "Camera",
  microphone: "Microphone",
  speechRecognition: "Speech Recognition",
  appleScript: "Automation",
  accessibility: "Accessibility",
  notifications: "Notifications",
};

const SHOWN_PERMISSIONS = PERMISSIONS.filter(
  (name) => process.platform === "darwin" || (name !== "speechRecognition" && name !== "appleScript"),
);

export interface MenuFacts {
  profile: string;
  paused: boolean;
  primary: Pick<PrimaryStatus, "mode" | "connection">;
  node: Pick<NodeStatus, "state" | "error" | "advice">;
  /** Absent while the settings cannot be read. */
  switches: Record<Switch, boolean> | undefined;
  permissions: PermissionMap;
  launchesAtLogin: boolean;
  /** The requests that still wait after their prompt. */
  missed: Pick<Listed, "id" | "command" | "expiresAtMs">[];
  /** What went wrong in the menu's own work. */
  problems: string[];
  /** What the last choice did. */
  notice?: string;
}

/** An action names the state that it asks for, so that a click on an outdated menu does what the user saw. */
export function menuOf(facts: MenuFacts): Menu {
  const { profile, paused, switches, permissions, launchesAtLogin, missed, problems } = facts;
  const { icon, state, advice } = connectionState(facts);
  const summary = `OpenClaw${profile === "default" ? "" : ` (${profile})`}: ${state}`;
  const toggle = (title: string, name: string, checked: boolean): MenuItem => ({
    title,
    checked,
    action: `${name} ${checked ? "off" : "on"}`,
  });
  const permissionItem = (name: Permission): MenuItem =>
    permissions[name]
      ? { title: PERMISSION_NAMES[name], checked: true }
      : { title: `Grant ${PERMISSION_NAMES[name]}…`, action: `grant ${name}` };

  const items: MenuItem[] = [
    { title: summary },
    ...[...new Set([...advice, ...problems, facts.notice ?? ""])].flatMap(rowsOf),
    ...(missed.length > 0 ? ["separator" as const, { title: "Waiting for your answer" }] : []),
    ...missed.map(missedItem),
    "separator",
    toggle("Pause", "pause", paused),
    { title: "Undo last change", action: "undo" },
    "separator",
    ...Object.entries(SWITCHES).map(([key, title]) =>
      switches ? toggle(title, key, switches[key as Switch]) : { title },
    ),
    { title: "Permissions", items: SHOWN_PERMISSIONS.map(permissionItem) },
    "separator",
    toggle("Launch at Login", "login", launchesAtLogin),
    { title: "Quit OpenClaw", action: "quit" },
  ];
  return { icon: problems.length + missed.length > 0 && !paused ? "attention" : icon, summary, items };
}

function missedItem({ id, command, expiresAtMs }: MenuFacts["missed"][number]): MenuItem {
  const start = COMMAND_START.exec(command)?.[0] ?? "";
  const title = `${timeLeft(expiresAtMs)} left: ${escapeForDisplay(start)}${start === command ? "" : "…"}`;
  return { title, action: `ask ${id}` };
}

function connectionState({ paused, primary, node }: MenuFacts): {
  icon: Menu["icon"];
  state: string;
  advice: string[];
} {
  const { state, error } = primary.connection;
  const advice = [error ?? node.error ?? [], node.advice].flat();
  if (paused) return { icon: "paused", state: "Paused", advice: ["Agents can do nothing here until you resume."] };
  if (primary.mode === "unconfigured" && state !== "degraded")
    return { icon: "attention", state: "No Gateway", advice: ['Choose one with "openclaw-mac primary set".'] };
  if (node.state === "pairing") return { icon: "attention", state: "Waiting for approval", advice };
  if (state === "connecting") return { icon: "waiting", state: "Connecting…", advice };
  if (state !== "connected") return { icon: "attention", state: "Not connected", advice };
  return { icon: advice.length > 0 ? "attention" : "ready", state: "Connected", advice };
}

function rowsOf(text: string): MenuItem[] {
  const rows: string[] = escapeForDisplay(text).match(ROW) ?? [];
  if (rows.length > MAX_ROWS) rows.splice(MAX_ROWS - 1, rows.length, "…");
  return rows.map((title) => ({ title }));
}
