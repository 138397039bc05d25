import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { allProcesses } from "../src/process/linux-processes.ts";

const TEMPORARY = /^tmp\/|\.tmp$|\/\.[^/]+$/;

/** The processes, sockets and temporary files of an installation that has stopped. Its TMPDIR is `home/tmp`. */
export function leftovers(home: string): string[] {
  const processes = allProcesses().flatMap(({ pid }) => {
    const ours = procFile(pid, "environ").includes(`HOME=${home}`);
    return ours ? `A process was left: ${procFile(pid, "cmdline").join(" ")}` : [];
  });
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
