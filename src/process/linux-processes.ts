import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface ProcessStatus {
  pid: number;
  zombie: boolean;
  parent: number;
  group: number;
}

/** Undefined when the process has gone, or is hidden from us. */
export function statusOf(pid: number): ProcessStatus | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const [state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 3);
    return { pid, zombie: state === "Z", parent: Number(parent), group: Number(group) };
  } catch {
    return undefined;
  }
}

export function allProcesses(): ProcessStatus[] {
  return readdirSync("/proc").flatMap((entry) => (/^\d+$/.test(entry) && statusOf(Number(entry))) || []);
}

export function executableOf(pid: number): string | undefined {
  try {
    // An upgrade replaces the file under a running process.
    return readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "");
  } catch {
    return undefined;
  }
}
