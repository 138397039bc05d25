import { findStroke } from "../keyboard.ts";
import { listDisplays } from "../screen/displays.ts";
import { canvasJobs } from "../ui/canvas-window.ts";
import type { Emit, MainEvents } from "../ui/events.ts";
import { hotkeyJobs } from "../ui/hotkeys.ts";
import { indicatorJobs } from "../ui/indicator-window.ts";
import { promptJobs } from "../ui/prompt-window.ts";
import { menuJobs } from "../ui/status-item.ts";
import { toastJobs } from "../ui/toast-window.ts";

export type Jobs = ReturnType<typeof mainJobs>;
export type JobName = keyof Jobs;

/** The service's way to AppKit, which works only on the main thread. Only plain data crosses. */
export interface MainThread {
  /** Jobs run in the order of their calls. Rejects with what the job threw. */
  run<Name extends JobName>(name: Name, ...args: Parameters<Jobs[Name]>): Promise<ReturnType<Jobs[Name]>>;
  /** Returns the function that removes the listener. */
  on<Name extends keyof MainEvents>(name: Name, listener: (event: MainEvents[Name]) => void): () => void;
}

/**
 * What the service may ask of the main thread. Each job runs inside an autorelease pool, and none can be async or use a
 * timer, because AppKit's loop runs there in place of JavaScript's.
 */
export function mainJobs(emit: Emit) {
  const windows = { ...promptJobs(emit), ...canvasJobs(emit), ...toastJobs(), ...indicatorJobs() };
  return { findStroke, listDisplays, ...windows, ...menuJobs(emit), ...hotkeyJobs(emit) };
}
