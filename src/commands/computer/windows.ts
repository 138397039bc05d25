import type { Failure } from "../../base/failure.ts";
import type { Apps, AppWindow } from "../../desktop/desktop.ts";
import { invalid } from "../failure.ts";

/** With its owner, since window ids are used again. */
export const refOfWindow = ({ pid, id }: AppWindow): string => `window:${pid}:${id}`;

export function stale(message: string): Failure {
  return invalid(message, "COMPUTER_STALE_OBSERVATION");
}

export function windowAmong(windows: AppWindow[], windowRef: string): AppWindow {
  const window = windows.find((candidate) => refOfWindow(candidate) === windowRef);
  if (window) return window;
  throw stale("no window has that windowRef. Use list_windows again.");
}

export async function windowOf(apps: Apps, windowRef: string): Promise<AppWindow> {
  return windowAmong(await apps.windows(), windowRef);
}
