import { watch } from "node:fs";
import { hostname } from "node:os";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { newProduct } from "../../test/support/product.ts";
import { type Comparison, type Measure, TRUE } from "../measure.ts";
import { childPageFaults, cpuMs, HAS_PROC, sum, tree } from "../proc.ts";

const SETTLE_MS = 5000;
/** Holds one of the Gateway's heartbeats. */
const WINDOW_MS = 30_000;

/** Each gives the function that ends its count. */
function cpuShare(title: string, pids: number[]): () => Comparison {
  const before = sum(pids, cpuMs);
  return () => ({ title, unit: "%", ours: [(100 * (sum(pids, cpuMs) - before)) / WINDOW_MS], atMost: 0.2 });
}

function writes(home: string): () => Comparison {
  let count = 0;
  const watcher = watch(home, { recursive: true }, () => count++);
  return () => {
    watcher.close();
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
  const gateway = (await lab.contenders("real"))[0]?.gateway;
  if (!gateway) throw new Error("The lab has no Gateway.");
  await using product = newProduct();
  const remote = { transport: "direct", url: `ws://127.0.0.1:${gateway.port}`, token: gateway.token };
  writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
  const app = await product.startApp();
  const host = product.startNodeHost({ gateway, displayName: "resting" });
  for (const name of [hostname(), "resting"]) {
    const { nodeId } = await gateway.pair(name);
    await gateway.invoke(nodeId, "system.run", { command: TRUE, suppressNotifyOnExit: true });
  }
  await Bun.sleep(SETTLE_MS);
  const counts = [
    cpuShare("Idle: the app's share of a core", tree([app.pid])),
    cpuShare("Idle: the node host's share of a core", tree([host.pid])),
    writes(product.home),
    children([app.pid, host.pid]),
  ];
  await Bun.sleep(WINDOW_MS);
  return counts.map((end) => end());
};

export default rest;
