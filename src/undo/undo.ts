import { Failure, messageOf } from "../base/failure.ts";
import { isWithin } from "../base/paths.ts";
import type { Source } from "../state/audit/record.ts";
import type { State } from "../state/state.ts";
import { catchUp, draftPrefix } from "./catch-up.ts";
import { findCommand, settle } from "./history.ts";
import { fromBytePath, parentOf } from "./paths.ts";
import { type Action, cancelOut, type Left, type Plan, planUndo, type Wish } from "./plan.ts";
import { Restorer } from "./restore.ts";
import type { Command, Step } from "./store/journal.ts";
import type { Session } from "./store/store.ts";
import { gapOf, isCoveredFolder, isFolder, type Version } from "./version.ts";

type GrowingWish = Omit<Wish, "steps" | "reopened"> & { steps: Map<string, Step[]>; reopened: string[] };

export interface Undone {
  /** The undo's own id, if it changed something. */
  id: string | undefined;
  commands: Command[];
  actions: Action[];
  left: Left[];
  complete: boolean;
}

/** With neither an id nor a time, the latest command that is still in effect. Undos are chosen only by their id. */
export async function chooseCommands(
  session: Session,
  { id, sinceMs }: { id?: string; sinceMs?: number },
): Promise<Command[]> {
  await settle(session);
  if (id !== undefined) return [findCommand(session, id)];
  const chosen: Command[] = [];
  for (const command of await session.journal.newestFirst()) {
    if (command.undone || command.undoes || command.atMs < (sinceMs ?? 0)) continue;
    if ((await session.journal.stepsByPath([command.id])).values().every(cancelOut)) continue;
    chosen.push(command);
    if (sinceMs === undefined) break;
  }
  if (chosen.length > 0) return chosen;
  throw nothingToUndo();
}

export function nothingToUndo(): Failure {
  return new Failure("nothing_to_undo", "There is nothing to undo.");
}

/** Takes these commands back, as one change that can itself be undone. */
export async function undoCommands(
  session: Session,
  commands: Command[],
  { force = false, dryRun = false } = {},
): Promise<Undone> {
  const { journal } = session;
  const undoes = commands.map(({ id }) => id);
  const folders = [...new Set(commands.flatMap((command) => command.folders))];
  const steps = await stepsToUndo(session, undoes);
  const touched = folders.filter((folder) => steps.keys().some((path) => isWithin(path, folder)));
  await mustCatchUp(catchUp(session, touched), touched);
  // An earlier attempt that was killed has only now been recorded in full.
  const wish = { steps: await stepsToUndo(session, undoes), folders: touched, force, reopened: [] as string[] };
  let plan = await planUndo(session, wish);
  if (dryRun) return { id: undefined, commands, ...plan, complete: isComplete(plan.left) };

  using heartbeat = journal.start({ command: `undo ${undoes.join(" ")}`, cwd: "", folders: touched, undoes });
  const { id } = heartbeat;
  session.commit();
  const done = new Map<string, Action>();
  let left: Left[] = [];
  // What is in an unreadable or skipped folder is known only once that is covered again, which takes another round.
  for (let more = true; more; ) {
    const reopening = plan.actions.filter(
      ({ from, to, path }) => isFolder(from) && !isCoveredFolder(from) && isFolder(to) && !wish.reopened.includes(path),
    );
    more = reopening.length > 0;
    const actions = more ? reopening : plan.actions;
    const failed = await new Restorer(session, touched, draftPrefix(id)).apply(actions);
    const failedPaths = new Set(failed.map(({ path }) => path));
    const paths = new Set<string>();
    for (const action of actions) {
      if (!failedPaths.has(action.path)) done.set(action.path, action);
      paths.add(action.path).add(parentOf(action.path));
      await session.pace.step();
    }
    left = [...plan.left, ...failed];
    await mustCatchUp(catchUp(session, touched, { undo: { id, has: (path) => paths.has(path) } }), touched);
    if (more) plan = await planAgain(session, wish, reopening);
  }
  const complete = isComplete(left);
  if (complete) for (const command of commands) markUndone(session, command, true);
  journal.finish(id, complete ? "ended" : "interrupted");
  return { id: journal.get(id)?.id, commands, actions: [...done.values()], left, complete };
}

export function auditUndo(state: State, source: Source, { id, commands, actions, left }: Undone): void {
  const command = `undo ${commands.map((undone) => undone.id).join(" ")}`;
  const reason = `${actions.length} put back, ${left.length} left${id ? `, as change ${id}` : ""}`;
  state.audit.record({ ...source, kind: "undo", command, reason });
}

const isComplete = (left: readonly Left[]): boolean => left.every(({ why }) => why === "skipped");

/** With those of earlier attempts that stopped half-way, so that what they left behind is not taken for somebody's edit. */
async function stepsToUndo({ journal }: Session, ids: readonly string[]): Promise<Map<string, Step[]>> {
  const attempts = (await journal.newestFirst()).filter(
    ({ status, undone, undoes }) => status === "interrupted" && !undone && undoes?.every((id) => ids.includes(id)),
  );
  return journal.stepsByPath([...ids, ...attempts.map(({ id }) => id)]);
}

/** Plans again, now that we can see into these folders. They count as the command left them. */
async function planAgain(session: Session, wish: GrowingWish, opened: readonly Action[]): Promise<Plan> {
  const { steps } = wish;
  const step = (path: string, before: Version, after: Version): Step => ({
    path,
    before,
    after,
    shared: false,
    late: false,
  });
  const addContents = async (folder: string): Promise<void> => {
    for (const { name, version } of session.tree.children(folder)) {
      const path = `${folder}/${name}`;
      if (!steps.has(path)) steps.set(path, [step(path, null, version)]);
      await addContents(path);
      await session.pace.step();
    }
  };
  // What is in a new folder is the command's work, unless it may have been moved there from one that we never saw.
  const mayBeMoved = steps.values().some((some) => gapOf(some[0]?.before ?? null) === "closed");
  for (const { path, from, to } of opened) {
    const own = steps.get(path) ?? [];
    if (!isFolder(own[0]?.before ?? null) && !mayBeMoved) await addContents(path);
    own.push(step(path, from, to));
    wish.reopened.push(path);
  }
  return planUndo(session, wish);
}

/** To undo an undo puts its commands back into effect. */
function markUndone(session: Session, { id, undoes = [] }: Command, undone: boolean): void {
  session.journal.setUndone(id, undone);
  for (const earlier of undoes.flatMap((other) => session.journal.get(other) ?? []))
    markUndone(session, earlier, !undone);
}

async function mustCatchUp(catching: Promise<Map<string, unknown>>, folders: readonly string[]): Promise<void> {
  for (const [folder, error] of await catching) {
    if (!folders.includes(folder)) continue;
    const problem = `Cannot record the state of ${fromBytePath(folder)}: ${messageOf(error)}.`;
    throw new Failure("checkpoint_failed", `${problem} Every file is whole. Put that right, and undo again.`);
  }
}
