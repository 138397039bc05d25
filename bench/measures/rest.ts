import { watch } from "node:fs";
import { type Comparison, type Measure, TRUE } from "../measure.ts";
import { childPageFaults, cpuMs, HAS_PROC, sum, tree } from "../proc.ts";

/** Longer than a runner waits for another command. */
const SETTLE_MS = 6500;
/** Holds one of the Gateway's heartbeats. */
const WINDOW_MS = 30_000;

/** Each gives the function that ends its count. */
function cpuShare(title: string, pids: number[]): () => Comparison {
  const before = sum(pids, cpuMs);
  return () => ({ title, unit: "%", ours: [(100 * (sum(pids, cpuMs) - before)) / WINDOW_MS], atMost: 0.2 });
}

function writes(homes: string[]): () => Comparison {
  let count = 0;
  const watchers = homes.map((home) => watch(home, { recursive: true }, () => count++));
  return () => {
    for (const watcher of watchers) watcher.close();
    return { title: "Idle: writes to files", unit: "writes", ours: [count], atMost: 0 };
  };
}

function children(roots: number[]): () => Comparison {
  const before = new Map(tree(roots).map((pid) => [pid, childPageFaults(pid)]));
  return () => {
    const changed = tree(roots).filter((pid) => before.get(pid) !== childPageFaults(pid));
    return {
      title: "Idle: processes that are new or had a child",
      unit: "processes",
      ours: [changed.length],
      atMost: 0,
    };
  };
}

const rest: Measure = async (lab) => {
  if (!HAS_PROC) return [];
  const [pair, alone] = await lab.contenders("real");
  if (!pair?.home || !alone?.home) throw new Error("Our sides do not come first in the lab.");
  for (const contender of [pair, alone]) await contender.run(TRUE);
  await Bun.sleep(SETTLE_MS);
  const counts = [
    cpuShare("Idle: the app's share of a core", tree(alone.pids)),
    cpuShare("Idle: the node host's share of a core", pair.pids.slice(1)),
    writes([pair.home, alone.home]),
    children([...pair.pids, ...alone.pids]),
  ];
  await Bun.sleep(WINDOW_MS);
  return counts.map((end) => end());
};

export default rest;
