import type { DesktopContext } from "./context.ts";
import type { Desktop } from "./desktop.ts";

/** This platform's desktop. Without a display there is none, and no back end is loaded. */
export async function openDesktop(context: DesktopContext): Promise<Desktop | undefined> {
  if (process.platform !== "linux" || !context.env.DISPLAY?.trim()) return undefined;
  return (await import("./linux/desktop.ts")).linuxDesktop(context);
}
