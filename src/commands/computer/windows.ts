import type { Apps, AppWindow, RunningApp } from "../../desktop/desktop.ts";
import { invalid } from "../failure.ts";

/** With its owner, since window ids are used again. */
export const refOfWindow = ({ pid, id }: AppWindow): string => `window:${pid}:${id}`;

export const stale = (message: string): Error => invalid(message, "COMPUTER_STALE_OBSERVATION");
export const malformed = (message: string): Error => invalid(message, "COMPUTER_INVALID_REQUEST");

/** By name, bundle id or "PID:123", in any letter case. */
export async function appsNamed(apps: Apps, identifier: string): Promise<RunningApp[]> {
  const wanted = identifier.toLowerCase();
  return (await apps.list()).filter(({ pid, name, bundleId }) =>
    [`pid:${pid}`, name, bundleId].some((known) => known?.toLowerCase() === wanted),
  );
}

export const frontOf = (windows: AppWindow[]): AppWindow | undefined =>
  windows.find(({ focused }) => focused) ?? windows.find(({ onScreen }) => onScreen);

export function windowAmong(windows: AppWindow[], windowRef: string): AppWindow {
  const window = windows.find((candidate) => refOfWindow(candidate) === windowRef);
  if (window) return window;
  throw stale("no window has that windowRef. Use list_windows again.");
}

export async function windowOf(apps: Apps, windowRef: string): Promise<AppWindow> {
  return windowAmong(await apps.windows(), windowRef);
}
