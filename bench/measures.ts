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
  confine: () => import("./measures/confine.ts"),
  undo: () => import("./measures/undo.ts"),
  scale: () => import("./measures/scale.ts"),
  endurance: () => import("./measures/endurance.ts"),
  start: () => import("./measures/versus/start.ts"),
  idle: () => import("./measures/versus/idle.ts"),
  rest: () => import("./measures/rest.ts"),
  run: () => import("./measures/versus/run.ts"),
  throughput: () => import("./measures/versus/throughput.ts"),
  chain: () => import("./measures/versus/chain.ts"),
  agent: () => import("./measures/agent.ts"),
  cpu: () => import("./measures/versus/cpu.ts"),
  instant: () => import("./measures/versus/instant.ts"),
};
