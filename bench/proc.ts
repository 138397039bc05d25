// Reads /proc, so the measures that use it run on Linux only.
import { readdirSync, readFileSync } from "node:fs";
import { allProcesses } from "../src/process/linux-processes.ts";

export const HAS_PROC = process.platform === "linux";

const FILES = { Rss: "smaps_rollup", Pss: "smaps_rollup", VmHWM: "status" };
type Field = keyof typeof FILES;

export function megabytes(pid: number, field: Field): number {
  const text = readFileSync(`/proc/${pid}/${FILES[field]}`, "utf8");
  // A zombie has no such line, and no memory.
  return (Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(text)?.[1] ?? 0) * 1024) / 1e6;
}

/** These processes and all their descendants. */
export function tree(pids: readonly number[], all = allProcesses()): number[] {
  const childrenOf = (pid: number): number[] => all.flatMap((child) => (child.parent === pid ? child.pid : []));
  return pids.flatMap((pid) => [pid, ...tree(childrenOf(pid), all)]);
}

export function sum(pids: readonly number[], figureOf: (pid: number) => number): number {
  return pids.reduce((total, pid) => total + figureOf(pid), 0);
}

export function openFiles(pid: number): number {
  return readdirSync(`/proc/${pid}/fd`).length;
}

/** Numbered as in proc(5). */
function statField(pid: number, field: number): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  return Number(stat.slice(stat.lastIndexOf(")") + 2).split(" ")[field - 3]);
}

/** Of all its threads, in steps of 10 ms. Its children's time is left out. */
export function cpuMs(pid: number): number {
  return (statField(pid, 14) + statField(pid, 15)) * 10;
}

/** Grows with every child that the process has waited for, however short its life. */
export function childPageFaults(pid: number): number {
  return statField(pid, 11);
}
