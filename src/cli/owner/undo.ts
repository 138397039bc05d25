import { Failure } from "../../base/failure.ts";
import { State } from "../../state/state.ts";
import { noSuchChange } from "../../undo/history.ts";
import { fromBytePath } from "../../undo/paths.ts";
import type { Action } from "../../undo/plan.ts";
import type { Command } from "../../undo/store/journal.ts";
import { Store } from "../../undo/store/store.ts";
import { auditUndo, chooseCommands, nothingToUndo, type Undone, undoCommands } from "../../undo/undo.ts";
import { command, option, toggle } from "../grammar/command.ts";
import { parseDuration } from "../grammar/duration.ts";
import { isTerminal, jsonLine, warn } from "../output.ts";
import { headline, jsonOfCommand, type Print, printer, shownPath } from "./changes-text.ts";

const MAX_LISTED = 20;

async function confirm(commands: readonly Command[], json: boolean): Promise<void> {
  if (json || !isTerminal(0) || !isTerminal(1))
    throw new Failure("usage", `That would undo ${commands.length} commands. Look with --dry-run, then add --yes.`);
  for (const each of commands) warn(headline(each));
  const { consola } = await import("consola");
  const question = `Undo these ${commands.length} commands?`;
  if ((await consola.prompt(question, { type: "confirm", initial: false, cancel: "undefined" })) !== true)
    throw new Failure("cancelled", "Nothing was undone.");
}

function jsonOf({ id, commands, actions, left, complete }: Undone, dryRun: boolean): object {
  const paths = (keep: (action: Action) => boolean): string[] =>
    actions
      .filter(keep)
      .map(({ path }) => fromBytePath(path))
      .sort();
  return {
    ok: complete,
    id: id ?? null,
    dryRun,
    commands: commands.map(jsonOfCommand),
    restored: paths(({ to }) => to !== null),
    removed: paths(({ to }) => to === null),
    left: left.map((each) => ({ ...each, path: fromBytePath(each.path) })),
  };
}

function printUndone(print: Print, { id, commands, actions, left }: Undone, dryRun: boolean): void {
  for (const each of commands) print(headline(each), "bold");
  const shown = actions.toSorted((a, b) => (a.path < b.path ? -1 : 1)).slice(0, dryRun ? undefined : MAX_LISTED);
  const [restored, removed] = dryRun ? ["would restore", "would remove "] : ["restored", "removed "];
  for (const { path, from, to } of shown)
    print(`  ${to === null ? removed : restored}  ${shownPath(path, to ?? from)}`, to === null ? "red" : "green");
  if (shown.length < actions.length) print(`  and ${actions.length - shown.length} more`);
  for (const { path, reason } of left) print(`  left alone (${reason})  ${fromBytePath(path)}`, "yellow");
  if (actions.length + left.length === 0) print("Everything is already as it was before.");
  if (id) print(`To take this back: openclaw-mac undo ${id}`);
}

function incomplete({ left }: Undone): Failure {
  const count = left.filter(({ why }) => why !== "skipped").length;
  const advice = [
    left.some(({ why }) => why === "changed") &&
      " With --force, later changes are taken back too. To go further back instead, name an id from changes.",
    left.some(({ why }) => why === "failed") && " Every file is whole, and the undo can be repeated.",
  ];
  const problem = `${count} ${count === 1 ? "path was" : "paths were"} not put back.`;
  return new Failure("undo_incomplete", problem + advice.filter(Boolean).join(""));
}

export default command({
  description: "Take back what a command changed: by default the latest one. The app need not run",
  examples: ["undo", "undo 3fa85f64 --dry-run", "undo --since 1h --yes"],
  args: {
    id: { type: "positional", required: false, description: "An id from changes" },
    since: option("duration", "Every command of the last 30s, 10m, 1h, 2d..."),
    "dry-run": toggle("Only show what would happen"),
    force: toggle("Also where somebody changed a file after the command"),
    yes: toggle("Do not ask before undoing several commands"),
  },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    const id = args.id?.trim().toLowerCase();
    if (id !== undefined && args.since !== undefined) throw new Failure("usage", "Give an id or --since, not both.");
    const sinceMs = args.since === undefined ? undefined : Date.now() - parseDuration(args.since, "--since");
    const dryRun = args["dry-run"] === true;
    using state = new State(profile, env);
    using store = new Store(profile);
    if (!store.exists()) throw id === undefined ? nothingToUndo() : noSuchChange(id);
    const commands = await store.use((session) => chooseCommands(session, { id, sinceMs }));
    if (commands.length > 1 && !dryRun && !args.yes) await confirm(commands, json);
    const undone = await store.use((session) => undoCommands(session, commands, { force: args.force, dryRun }));
    if (!dryRun) auditUndo(state, { origin: "cli" }, undone);
    if (json) console.log(jsonLine(jsonOf(undone, dryRun)));
    else printUndone(printer(env), undone, dryRun);
    if (!dryRun && !undone.complete) throw incomplete(undone);
  },
});
