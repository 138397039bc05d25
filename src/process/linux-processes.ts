import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { codeOf } from "../base/failure.ts";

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

/** Only its name where the file is closed to us, as a runner's is to its commands. */
export function executableOf(pid: number): string | undefined {
  try {
    // An upgrade replaces the file under a running process.
    return readlinkSync(`/proc/${pid}/exe`).replace(/ \(deleted\)$/, "");
  } catch (error) {
    // A dying app has no file, and must not be recognised: its watchdog has yet to act.
    return codeOf(error) === "EACCES" ? statusOf(pid)?.name : undefined;
  }
}
