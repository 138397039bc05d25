// Reads /proc, so the measures of memory run on Linux only.
import { readFileSync } from "node:fs";

export const HAS_PROC = process.platform === "linux";

const FILES = { Rss: "smaps_rollup", Pss: "smaps_rollup", VmHWM: "status" };
type Field = keyof typeof FILES;

export function megabytes(pid: number, field: Field): number {
  const text = readFileSync(`/proc/${pid}/${FILES[field]}`, "utf8");
  // A zombie has no such line, and no memory.
  return (Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(text)?.[1] ?? 0) * 1024) / 1e6;
}

function childPids(pid: number): number[] {
  const listed = Bun.spawnSync(["ps", "-o", "pid=", "--ppid", String(pid)]).stdout.toString();
  return listed.match(/\d+/g)?.map(Number) ?? [];
}

/** Of these processes and all their descendants. */
export function treeMegabytes(pids: readonly number[], field: Field): number {
  return pids.reduce((sum, pid) => sum + megabytes(pid, field) + treeMegabytes(childPids(pid), field), 0);
}
