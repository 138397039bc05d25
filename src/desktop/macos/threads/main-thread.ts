import type { MainEvents } from "../ui/events.ts";
import type { mainJobs } from "./main-jobs.ts";

export type Jobs = ReturnType<typeof mainJobs>;
export type JobName = keyof Jobs;

/** The service's way to AppKit, which works only on the main thread. Only plain data crosses. */
export interface MainThread {
  /** Jobs run in the order of their calls. Rejects with what the job threw. */
  run<Name extends JobName>(name: Name, ...args: Parameters<Jobs[Name]>): Promise<ReturnType<Jobs[Name]>>;
  /** Returns the function that removes the listener. */
  on<Name extends keyof MainEvents>(name: Name, listener: (event: MainEvents[Name]) => void): () => void;
}
