import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { allPids, allProcesses } from "../src/process/linux-processes.ts";

const TEMPORARY = /^tmp\/|\.tmp$|\/\.[^/]+$/;
/** In /proc/PID/stat, counted from the field after the name. */
const START_TIME_FIELD = 19;

export interface Process {
  pid: number;
  command: string;
  /** With the id, it tells a process from a later one. */
  startTime: string | undefined;
}

function processOf(pid: number): Process {
  const [stat = ""] = procFile(pid, "stat");
  const startTime = stat.slice(stat.lastIndexOf(")") + 2).split(" ")[START_TIME_FIELD];
  return { pid, command: procFile(pid, "cmdline").join(" ").trim(), startTime };
}

export function descendantsOf(pid: number): Process[] {
  const children = Map.groupBy(allProcesses(), ({ parent }) => parent);
  const below = (parent: number): number[] =>
    children.get(parent)?.flatMap((child) => [child.pid, ...below(child.pid)]) ?? [];
  return below(pid).map(processOf);
}

/** Those that have this home, and those of `seen` that still run: the sandbox's own processes have another. */
export function leftProcesses(home: string, seen: readonly Process[] = []): Process[] {
  const known = new Set(seen.map(({ pid, startTime }) => `${pid} ${startTime}`));
  const isOurs = ({ pid, startTime }: Process): boolean =>
    known.has(`${pid} ${startTime}`) || procFile(pid, "environ").includes(`HOME=${home}`);
  // A zombie has no command.
  return allPids()
    .map(processOf)
    .filter((each) => each.command && isOurs(each));
}

/** The processes, sockets and temporary files of an installation that has stopped. Its TMPDIR is `home/tmp`. */
export function leftovers(home: string, seen: readonly Process[] = []): string[] {
  const processes = leftProcesses(home, seen).map(({ command }) => `A process was left: ${command}`);
  const files = readdirSync(home, { recursive: true, withFileTypes: true }).flatMap((entry) => {
    const path = relative(home, join(entry.parentPath, entry.name));
    if (entry.isSocket()) return `A socket was left: ${path}`;
    return TEMPORARY.test(path) ? `A temporary file was left: ${path}` : [];
  });
  return [...processes, ...files];
}

/** Empty when the process has gone or is another user's. */
function procFile(pid: number, name: string): string[] {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8").split("\0");
  } catch {
    return [];
  }
}
