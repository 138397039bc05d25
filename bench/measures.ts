import type { Measure } from "./measure.ts";

/** They run in this order: `idle` before any load, and those that share a Gateway together. */
export const MEASURES: Record<string, () => Promise<{ default: Measure }>> = {
  flood: () => import("./measures/flood.ts"),
  cli: () => import("./measures/cli.ts"),
  verdict: () => import("./measures/verdict.ts"),
  audit: () => import("./measures/audit.ts"),
  screen: () => import("./measures/screen.ts"),
  start: () => import("./measures/start.ts"),
  idle: () => import("./measures/idle.ts"),
  run: () => import("./measures/run.ts"),
  throughput: () => import("./measures/throughput.ts"),
  chain: () => import("./measures/chain.ts"),
  instant: () => import("./measures/instant.ts"),
};
