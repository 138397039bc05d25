import { closeSync } from "node:fs";
import { codeOf, messageOf } from "../base/failure.ts";
import { Directory } from "../ffi/directory.ts";
import { isRebuildable, type PrivatePaths } from "./exclusions.ts";
import { formatBytes, type Limits } from "./limits.ts";
import { Pace } from "./pace.ts";
import { fromBytePath } from "./paths.ts";
import type { Session } from "./store/store.ts";
import { explainGap, type Gap, gapOf } from "./version.ts";

const MAX_LINES = 20;

export interface Uncovered {
  path: string;
  reason: string;
}

/** What the latest checkpoint of a folder left out. */
export function recordedGaps({ tree, limits }: Session, folder: string): Uncovered[] {
  const problem = tree.folder(folder)?.problem;
  if (problem) return [{ path: fromBytePath(folder), reason: problem }];
  const own = { path: folder, version: tree.get(folder)?.version ?? null };
  return [own, ...tree.gaps(folder)].flatMap(({ path, version }) => {
    const gap = gapOf(version);
    return gap ? { path: fromBytePath(path), reason: explainGap(gap, limits) } : [];
  });
}

/** What a first checkpoint would leave out. It reads no file and stores nothing. */
export async function expectedGaps(folder: string, privatePaths: PrivatePaths, limits: Limits): Promise<Uncovered[]> {
  const pace = new Pace();
  const found: Uncovered[] = [];
  let [entries, bytes] = [0, 0];

  async function gapAt(parent: Directory, name: string, path: string, depth: number): Promise<Gap | undefined> {
    const status = parent.status(name);
    if (!status) return undefined;
    if (privatePaths.has(path)) return "private";
    if (status.kind === "link") return undefined;
    if (status.kind === "special") return "special";
    if (status.size > limits.fileBytes) return "large";
    if (status.kind === "folder" && depth > limits.depth) return "deep";
    try {
      if (status.kind === "file") {
        closeSync(parent.read(name));
        bytes += status.size;
        return undefined;
      }
      using directory = parent.enter(name);
      if (isRebuildable(name, directory)) return "rebuildable";
      await walk(directory, path, depth + 1);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") return status.kind === "file" ? "unreadable" : "closed";
    }
    return undefined;
  }

  async function walk(directory: Directory, parent: string, depth: number): Promise<void> {
    for (const name of directory.names()) {
      if (++entries > limits.entries) return;
      const path = `${parent}/${name}`;
      const gap = await gapAt(directory, name, path, depth);
      if (gap) found.push({ path: fromBytePath(path), reason: explainGap(gap, limits) });
      await pace.step();
    }
  }

  const whole = (reason: string): Uncovered[] => [{ path: fromBytePath(folder), reason }];
  if (privatePaths.hidesFolder(folder)) return whole(explainGap("private", limits));
  try {
    using directory = Directory.open(folder);
    await walk(directory, folder, 1);
  } catch (error) {
    return whole(messageOf(error));
  }
  if (entries > limits.entries) return whole(`it holds more than ${limits.entries.toLocaleString("en")} files`);
  if (bytes > limits.storeBytes) return whole(`it holds more than ${formatBytes(limits.storeBytes)}`);
  return found.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Sentences for a person. What can be rebuilt matters least, and is cut first. */
export function describeGaps(gaps: readonly Uncovered[], limits: Limits): string[] {
  const rank = ({ reason }: Uncovered): number => Number(reason === explainGap("rebuildable", limits));
  const lines = gaps
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ path, reason }) => `Not covered by undo: ${path} (${reason})`);
  if (lines.length <= MAX_LINES) return lines;
  return [
    ...lines.slice(0, MAX_LINES),
    `And ${lines.length - MAX_LINES} more, which "openclaw-mac changes coverage" lists.`,
  ];
}
