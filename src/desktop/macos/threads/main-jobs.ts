import { listDisplays } from "../displays.ts";
import { findStroke } from "../keyboard.ts";
import { canvasJobs } from "../ui/canvas-window.ts";
import type { Emit } from "../ui/events.ts";
import { promptJobs } from "../ui/prompt-window.ts";
import { menuJobs } from "../ui/status-item.ts";
import { toastJobs } from "../ui/toast-window.ts";

/**
 * What the service may ask of the main thread. Each job runs inside an autorelease pool, and none can be async or use a
 * timer, because AppKit's loop runs there in place of JavaScript's.
 */
export function mainJobs(emit: Emit) {
  return { findStroke, listDisplays, ...promptJobs(emit), ...canvasJobs(emit), ...menuJobs(emit), ...toastJobs() };
}
