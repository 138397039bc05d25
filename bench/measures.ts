import type { Measure } from "./measure.ts";

/** They run in this order: `idle` before any load, and those that share a Gateway together. */
export const MEASURES: Record<string, () => Promise<{ default: Measure }>> = {
  flood: () => import("./measures/flood.ts"),
  cli: () => import("./measures/cli.ts"),
  verdict: () => import("./measures/verdict.ts"),
  audit: () => import("./measures/audit.ts"),
  screen: () => import("./measures/screen.ts"),
  cancel: () => import("./measures/cancel.ts"),
  stall: () => import("./measures/stall.ts"),
  scale: () => import("./measures/scale.ts"),
  endurance: () => import("./measures/endurance.ts"),
  start: () => import("./measures/start.ts"),
  idle: () => import("./measures/idle.ts"),
  rest: () => import("./measures/rest.ts"),
  run: () => import("./measures/run.ts"),
  throughput: () => import("./measures/throughput.ts"),
  chain: () => import("./measures/chain.ts"),
  cpu: () => import("./measures/cpu.ts"),
  instant: () => import("./measures/instant.ts"),
};
