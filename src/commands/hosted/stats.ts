import { statfsSync } from "node:fs";
import { cpus, freemem, loadavg, totalmem } from "node:os";
import type { Client } from "../command.ts";

/** Upstream's. The Gateway cannot ask for a fresh sample. */
const INTERVAL_MS = 60_000;
const MAX_CPUS = 4096;

let cpuCount: number | undefined;

function diskOf(path: string): object | undefined {
  try {
    const { blocks, bavail, bsize } = statfsSync(path);
    const diskTotalBytes = Math.min(blocks * bsize, Number.MAX_SAFE_INTEGER);
    return { diskTotalBytes, diskAvailableBytes: Math.max(0, Math.min(bavail * bsize, diskTotalBytes)) };
  } catch {
    return undefined;
  }
}

function sample(home: string): object {
  cpuCount ??= Math.max(1, Math.min(cpus().length, MAX_CPUS));
  const [loadAverage, memoryTotalBytes] = [loadavg(), totalmem()];
  return {
    cpuCount,
    ...(loadAverage.some(Boolean) && { loadAverage }),
    memoryTotalBytes,
    memoryFreeBytes: Math.min(freemem(), memoryTotalBytes),
    ...diskOf(home),
  };
}

/** Reports load, memory and the home's disk for as long as the client is connected. */
export function publishStats(client: Client, home: string): void {
  const report = (): void => client.report("node.host.stats", sample(home));
  const timer = setInterval(report, INTERVAL_MS);
  client.signal.addEventListener("abort", () => clearInterval(timer));
  report();
}
