import { structuredPatch } from "diff";
import { formatBytes, type Limits } from "./limits.ts";
import { fromBytePath } from "./paths.ts";
import type { Content } from "./store/blobs.ts";
import type { Step } from "./store/journal.ts";
import { type Described, describe, explainGap } from "./version.ts";

const MAX_TEXT_BYTES = 2 ** 20;
const MAX_FILE_MS = 1000;

export interface Difference {
  /** What the lines cannot show: a kind, a mode, a link's target, or why there are no lines. */
  notes: string[];
  /** A unified diff without its file names. The lines are not escaped. */
  lines: string[];
}

function nameOf(thing: Described, limits: Limits): string {
  if (thing.kind === "link") return `a symlink to ${fromBytePath(thing.target)}`;
  if (thing.kind === "gap") return `not covered, as ${explainGap(thing.gap, limits)}`;
  return `a ${thing.kind} with mode ${thing.mode.toString(8).padStart(3, "0")} of user ${thing.uid}, group ${thing.gid}`;
}

function textOf(bytes: Uint8Array): string | undefined {
  try {
    return bytes.includes(0) ? undefined : new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Past `deadline`, by `performance.now()`, no more lines are compared. */
export function differenceOf(
  { before, after }: Step,
  read: (content: Content) => Uint8Array,
  limits: Limits,
  deadline: number,
): Difference {
  const sides = [before, after].map((version) => (version === null ? undefined : describe(version)));
  const [was, now] = sides.map((side) => side && nameOf(side, limits));
  const notes =
    was === now && sides[0]?.kind !== "gap"
      ? []
      : [was && `was ${was}`, now && `now ${now}`].flatMap((note) => note || []);
  const files = sides.map((side) => (side?.kind === "file" ? side : undefined));
  if (files[0]?.hash === files[1]?.hash || sides.some((side) => side?.kind === "gap")) return { notes, lines: [] };

  const sizes = files.flatMap((file) => (file ? formatBytes(file.size) : [])).join(", then ");
  const named = (why: string): Difference => ({ notes: [...notes, `${why} (${sizes})`], lines: [] });
  if (files.some((file) => file && file.size > MAX_TEXT_BYTES)) return named("too large to show");
  const [oldText, newText] = files.map((file) => (file ? textOf(read(file)) : ""));
  if (oldText === undefined || newText === undefined) return named("binary");
  if (oldText === "" || newText === "") return { notes, lines: whole(oldText, newText) };
  const timeout = Math.min(MAX_FILE_MS, deadline - performance.now());
  const patch = timeout > 0 && structuredPatch("", "", oldText, newText, "", "", { context: 3, timeout });
  if (!patch) return named("too many differences to show");
  const lines = patch.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return { notes, lines };
}

/** One side is empty, which is the case that a search for differences takes longest over. */
function whole(oldText: string, newText: string): string[] {
  const text = oldText || newText;
  if (text === "") return [];
  const lines = text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => (oldText ? "-" : "+") + line);
  const head = oldText ? `@@ -1,${lines.length} +0,0 @@` : `@@ -0,0 +1,${lines.length} @@`;
  return [head, ...lines, ...(text.endsWith("\n") ? [] : ["\\ No newline at end of file"])];
}
