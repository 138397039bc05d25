import type { Desktop, DesktopContext } from "./desktop.ts";
import type { MainThread } from "./macos/threads/main-thread.ts";

/** This platform's desktop. Without a display there is none, and no back end is loaded. */
export async function openDesktop(context: DesktopContext, main?: MainThread): Promise<Desktop | undefined> {
  if (main) return (await import("./macos/desktop.ts")).macosDesktop(context, main);
  if (process.platform !== "linux" || !context.env.DISPLAY?.trim()) return undefined;
  return (await import("./linux/desktop.ts")).linuxDesktop(context);
}
