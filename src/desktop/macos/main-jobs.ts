import { listDisplays } from "./displays.ts";
import { findStroke } from "./keyboard.ts";
/**
 * What the service may ask of the main thread. Each job runs inside an autorelease pool, and none can be async or use a
 * timer, because AppKit's loop runs there in place of JavaScript's.
 */
export function mainJobs() {
  return { findStroke, listDisplays };
}
