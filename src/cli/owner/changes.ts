import { Failure } from "../../base/failure.ts";
import { State } from "../../state/state.ts";
import { describeGaps } from "../../undo/coverage.ts";
import { changesOf, findCommand, gitConcern, noSuchChange, settle } from "../../undo/history.ts";
import { fromBytePath } from "../../undo/paths.ts";
import { collect, isCollectionDue } from "../../undo/store/collect.ts";
import type { Command, Step } from "../../undo/store/journal.ts";
import { Store } from "../../undo/store/store.ts";
import { explainGap, gapOf } from "../../undo/version.ts";
import { command, type Group, option } from "../grammar/command.ts";
import { parseDuration } from "../grammar/duration.ts";
import { jsonLine, printList, warn } from "../output.ts";
import { type Colour, headline, jsonOfCommand, type Print, printer, relativeTo, shownPath } from "./changes-text.ts";
import { coverFolders } from "./first-checkpoint.ts";

const MAX_LISTED = 20;
const MAX_DIFF_MS = 10_000;
const CHANGE_COLOURS = { added: "green", changed: "yellow", removed: "red" } as const;
const LINE_COLOURS: Record<string, Colour> = { "+": "green", "-": "red", "@": "cyan" };

interface FileChange {
  path: string;
  change: keyof typeof CHANGE_COLOURS;
  git: ReturnType<typeof gitConcern>;
  notCovered: string | undefined;
  shared: true | undefined;
  late: true | undefined;
}

function fileChangeOf({ path, before, after, shared, late }: Step, { limits }: Store): FileChange {
  const gap = gapOf(before) ?? gapOf(after);
  return {
    path: fromBytePath(path),
    change: before === null ? "added" : after === null ? "removed" : "changed",
    git: gitConcern(path),
    notCovered: gap && explainGap(gap, limits),
    shared: shared || undefined,
    late: late || undefined,
  };
}

function lineOf(step: Step, file: FileChange, cwd: string): string {
  const remarks = [
    file.git && `${file.git.toUpperCase()}: git runs what it says, outside the sandbox`,
    file.notCovered && `not covered: ${file.notCovered}`,
    file.shared && "another command was running too",
    file.late && "after the crash",
  ].flatMap((remark) => (remark ? `[${remark}] ` : []));
  return `${file.change.padEnd(7)}  ${remarks.join("")}${relativeTo(shownPath(step.path, step.before, step.after), cwd)}`;
}

function printCommand(print: Print, about: Command, steps: Step[], store: Store): void {
  print(headline(about), "bold");
  if (about.cwd) print(`  in ${about.cwd}`);
  // Git's own files come last, and a hook or a config is never cut.
  const inGit = (step: Step): number => Number(step.path.includes("/.git/"));
  const shown = steps
    .toSorted((a, b) => inGit(a) - inGit(b))
    .filter((step, index) => index < MAX_LISTED || gitConcern(step.path));
  for (const step of shown) {
    const file = fileChangeOf(step, store);
    print(`  ${lineOf(step, file, about.cwd)}`, file.git ? "bold" : CHANGE_COLOURS[file.change]);
  }
  if (shown.length < steps.length)
    print(`  and ${steps.length - shown.length} more: openclaw-mac changes show ${about.id}`);
}

function pathsByChange(files: readonly FileChange[]): Record<string, string[]> {
  const paths = (change: string): string[] => files.filter((file) => file.change === change).map(({ path }) => path);
  return Object.fromEntries(Object.keys(CHANGE_COLOURS).map((change) => [change, paths(change)]));
}

const list = command({
  description: "List the commands that changed files, the latest first",
  examples: ["changes", "changes --since 1h --agent main", "changes --json"],
  args: { since: option("duration", "Only the last 30s, 10m, 1h, 2d..."), agent: option("id", "Only this agent's") },
  async run({ args, profile, env, json }) {
    const sinceMs = args.since === undefined ? 0 : Date.now() - parseDuration(args.since, "--since");
    const agent = args.agent?.trim().toLowerCase();
    if (agent === "") throw new Failure("usage", "--agent needs an agent's id, such as main.");
    using state = new State(profile, env);
    using store = new Store(profile);
    const commands = store.exists()
      ? await store.use(async (session) => {
          await settle(session);
          if (isCollectionDue(session)) await collect(session);
          return session.journal.newestFirst();
        })
      : [];
    const notCovered = await coverFolders(state, store, state.folders.allowed());
    const print = printer(env);
    const changes: object[] = [];
    let count = 0;
    for (const about of commands) {
      if (about.atMs < sinceMs || (agent && about.agent?.toLowerCase() !== agent)) continue;
      // The lock is free while we print, so that a pager holds up no command.
      const steps = await store.use((session) => changesOf(session, about.id));
      if (steps.length === 0) continue;
      count++;
      if (json) {
        const files = steps.map((step) => fileChangeOf(step, store));
        const notes = files.filter(({ git, notCovered, shared, late }) => git || notCovered || shared || late);
        changes.push({ ...jsonOfCommand(about), ...pathsByChange(files), notes });
      } else printCommand(print, about, steps, store);
    }
    if (json) return console.log(jsonLine({ changes, notCovered }));
    if (count === 0) warn("No changes are recorded.");
    for (const line of describeGaps(notCovered, store.limits)) warn(line);
  },
});

const show = command({
  description: "Show what one command changed, as a diff",
  examples: ["changes show 3fa85f64"],
  args: { id: { type: "positional", required: true, description: "An id from changes" } },
  async run({ args, profile, env, json }) {
    const id = args.id.trim().toLowerCase();
    using store = new Store(profile);
    if (!store.exists()) throw noSuchChange(id);
    const { about, steps } = await store.use(async (session) => {
      await settle(session);
      return { about: findCommand(session, id), steps: await changesOf(session, id) };
    });
    const { differenceOf } = await import("../../undo/diff.ts");
    const [print, printText] = [printer(env), printer(env, { keepTabs: true })];
    if (!json) print(headline(about), "bold");
    const files: object[] = [];
    let leftMs = MAX_DIFF_MS;
    for (const step of steps) {
      const { notes, lines } = await store.use(async ({ blobs, limits }) => {
        const deadline = performance.now() + leftMs;
        const difference = differenceOf(step, (content) => blobs.read(content), limits, deadline);
        leftMs = deadline - performance.now();
        return difference;
      });
      const file = fileChangeOf(step, store);
      if (json) {
        files.push({ ...file, notes, diff: lines.join("\n") });
        continue;
      }
      print("");
      print(lineOf(step, file, ""), "bold");
      for (const note of notes) print(`# ${note}`);
      for (const line of lines) printText(line, LINE_COLOURS[line[0] ?? ""]);
    }
    if (json) console.log(jsonLine({ ...jsonOfCommand(about), files }));
  },
});

const coverage = command({
  description: "List all that undo does not cover in the allowed folders",
  examples: ["changes coverage"],
  async run({ profile, env, json }) {
    using state = new State(profile, env);
    using store = new Store(profile);
    const gaps = await coverFolders(state, store, state.folders.allowed());
    const rows = gaps.map(({ path, reason }) => [path, reason]);
    printList({ json, env }, gaps, ["NOT COVERED", "BECAUSE"], rows, "Nothing in an allowed folder is left out.");
  },
});

export default {
  description: "Show what the agent changed. The app need not run",
  commands: { list, show, coverage },
  fallback: "list",
} satisfies Group;
