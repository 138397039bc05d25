import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** Counted from the field after the name. */
const THREADS_FIELD = 17;

export interface ProcessStatus {
  pid: number;
  /** The first 15 bytes of its program's name. */
  name: string;
  zombie: boolean;
  parent: number;
  group: number;
  threads: number;
}

/** Undefined when the process has gone, or is hidden from us. */
export function statusOf(pid: number): ProcessStatus | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ", THREADS_FIELD + 1);
    const [state, parent, group] = fields;
    return {
      pid,
      name: stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")")),
      zombie: state === "Z",
      parent: Number(parent),
      group: Number(group),
      threads: Number(fields[THREADS_FIELD]),
    };
  } catch {
    return undefined;
  }
}

export function allPids(): number[] {
  return readdirSync("/proc").flatMap((entry) => (/^\d+$/.test(entry) ? Number(entry) : []));
}

export function allProcesses(): ProcessStatus[] {
  return allPids().flatMap((pid) => statusOf(pid) ?? []);
}

export function executableOf(pid: number): string | undefined {
  try {
    // An upgrade replaces the file under a running process.
    return readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "");
  } catch {
    return undefined;
  }
}
