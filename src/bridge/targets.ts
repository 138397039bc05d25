// Finding the app or the window that a request names, and describing it in a reply.
import * as z from "zod/mini";
import { appsNamed, frontOf } from "../commands/computer/windows.ts";
import type { Apps, AppWindow, RunningApp } from "../desktop/desktop.ts";
import { encodeRect } from "./codec.ts";
import { BridgeError } from "./errors.ts";

export const appName = z.string().check(z.trim(), z.minLength(1), z.maxLength(1024));

export const windowTarget = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("frontmost") }),
  z.object({ kind: z.literal("application"), app: appName }),
  z.object({ kind: z.literal("title"), title: z.string() }),
  z.object({ kind: z.literal("index"), app: appName, index: z.int() }),
  z.object({ kind: z.literal("applicationAndTitle"), app: appName, title: z.string() }),
  z.object({ kind: z.literal("windowId"), windowId: z.int() }),
]);

export type WindowTarget = z.infer<typeof windowTarget>;

export async function findApp(apps: Apps, identifier: string): Promise<RunningApp> {
  const [app, ...others] = await appsNamed(apps, identifier);
  if (!app) throw new BridgeError("notFound", `No running application is named ${JSON.stringify(identifier)}.`);
  if (others.length === 0) return app;
  const choices = [app, ...others].map(({ pid }) => `PID:${pid}`).join(", ");
  throw new BridgeError("invalidRequest", `Several running applications have that name. Give one of: ${choices}.`);
}

/** The frontmost first. */
export async function findWindows(apps: Apps, target: WindowTarget): Promise<AppWindow[]> {
  let windows = await apps.windows();
  if (target.kind === "windowId") return windows.filter(({ id }) => id === target.windowId);
  if (target.kind === "frontmost") return [frontOf(windows) ?? []].flat();
  if ("app" in target) {
    const app = await findApp(apps, target.app);
    windows = windows.filter(({ pid }) => pid === app.pid);
  }
  if ("title" in target) return windows.filter(({ title }) => title.toLowerCase().includes(target.title.toLowerCase()));
  return "index" in target ? windows.filter((_window, index) => index === target.index) : windows;
}

export async function findWindow(apps: Apps, target: WindowTarget): Promise<AppWindow> {
  const [window] = await findWindows(apps, target);
  if (window) return window;
  throw new BridgeError("notFound", "No window matches. List the windows again.");
}

export function describeApp({ pid, name, active, hidden, bundleId, path }: RunningApp, all: AppWindow[]): object {
  return {
    processIdentifier: pid,
    name,
    isActive: active,
    isHidden: hidden,
    windowCount: all.filter((window) => window.pid === pid).length,
    bundleIdentifier: bundleId,
    bundlePath: path,
  };
}

export function describeWindow({ id, pid, title, bounds, minimized, onScreen }: AppWindow, all: AppWindow[]): object {
  const siblings = all.filter((window) => window.pid === pid).map((window) => window.id);
  const index = Math.max(0, siblings.indexOf(id));
  return {
    window_id: id,
    title,
    bounds: encodeRect(bounds),
    isMinimized: minimized,
    isMainWindow: index === 0,
    // Only ordinary windows are listed, and they lie at level 0.
    windowLevel: 0,
    layer: 0,
    alpha: 1,
    index,
    isOffScreen: !onScreen,
    isOnScreen: onScreen,
    isExcludedFromWindowsMenu: false,
  };
}
