import { codeOf, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Queue } from "../base/queue.ts";
import { maskedText } from "../shell/mask.ts";
import type { Source } from "../state/audit/record.ts";
import { resolveProfile } from "../state/profile.ts";
import type { State } from "../state/state.ts";
import { catchUp } from "./catch-up.ts";
import { describeGaps, expectedGaps } from "./coverage.ts";
import { PrivatePaths } from "./exclusions.ts";
import { LIMITS, type Limits } from "./limits.ts";
import { fromBytePath, toBytePath } from "./paths.ts";
import { collect, isCollectionDue } from "./store/collect.ts";
import type { Heartbeat } from "./store/journal.ts";
import { type Session, Store } from "./store/store.ts";
import { auditUndo, chooseCommands, nothingToUndo, undoCommands } from "./undo.ts";
import { Watcher } from "./watcher.ts";

const MAX_COMMAND_LENGTH = 4000;
const PROGRESS_MS = 2000;
/** A folder beyond the limits is not scanned again for this long. */
const RETRY_MS = 60_000;

export interface About {
  command: readonly string[];
  cwd: string;
  agent?: string | undefined;
  session?: string | undefined;
  /** Absolute paths that are never stored. */
  skip?: readonly string[] | undefined;
}

export interface Checkpoint {
  /** The folders in which this command's changes could not be undone. */
  failed: { folder: string; reason: string }[];
  /** Records what the command changed. It never rejects: what it cannot record, the next checkpoint does. */
  end(): Promise<void>;
}

/** Records the allowed folders before and after each command. */
export class Checkpoints {
  private readonly store: Store;
  private readonly queue = new Queue();
  private readonly stopping = new AbortController();
  private readonly ends = new Set<() => Promise<void>>();
  private readonly tooLarge = new Map<string, { reason: string; atMs: number }>();
  private watcher: Watcher | undefined;

  constructor(
    state: Pick<State, "profile">,
    limits: Limits = LIMITS,
    private readonly openWatcher: () => Watcher | undefined = Watcher.open,
  ) {
    this.store = new Store(state.profile, limits);
  }

  /** Rejects only when `signal` aborts. */
  async begin(folders: readonly string[], about: About, signal: AbortSignal): Promise<Checkpoint> {
    const either = AbortSignal.any([signal, this.stopping.signal]);
    const starting = this.queue.run(() => this.start(folders.map(toBytePath), about, either), either);
    const aborted = Promise.withResolvers<never>();
    const abort = (): void => aborted.reject(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      return await Promise.race([starting, aborted.promise]);
    } catch (error) {
      starting.then((checkpoint) => checkpoint.end()).catch(() => {});
      signal.throwIfAborted();
      return { failed: folders.map((folder) => ({ folder, reason: messageOf(error) })), end: async () => {} };
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort(new Error("it is stopping"));
    await this.queue.idle();
    await Promise.all([...this.ends].map((end) => end()));
    await this.queue.idle();
    this.watcher?.close();
    this.watcher = undefined;
    this.store[Symbol.dispose]();
  }

  private async start(folders: string[], about: About, signal: AbortSignal): Promise<Checkpoint> {
    using undecided = new DisposableStack();
    const checkpoint = await this.store.use(async (session) => {
      const reasons = await this.record(session, folders, about.skip, signal);
      const covered = folders.filter((folder) => !reasons.has(folder));
      const failed = [...reasons].map(([folder, reason]) => ({ folder: fromBytePath(folder), reason }));
      if (covered.length === 0) return { failed };
      const { cwd, agent } = about;
      const command = {
        command: maskedText(about.command, MAX_COMMAND_LENGTH),
        cwd,
        agent,
        session: about.session,
        folders: covered,
      };
      return { failed, heartbeat: undecided.use(session.journal.start(command)) };
    }, signal);
    undecided.move();
    const { failed, heartbeat } = checkpoint;
    let ended: Promise<void> | undefined;
    const end = (): Promise<void> => {
      this.ends.delete(end);
      ended ??= heartbeat ? this.queue.run(() => this.finish(heartbeat)) : Promise.resolve();
      return ended;
    };
    this.ends.add(end);
    return { failed, end };
  }

  /** Gives the reason for each folder that failed. */
  private async record(
    session: Session,
    folders: string[],
    skip: About["skip"],
    signal: AbortSignal,
  ): Promise<Map<string, string>> {
    this.watcher ??= this.openWatcher();
    if (this.ends.size === 0) this.watcher?.keepOnly(folders);
    const reasons = new Map<string, string>();
    for (const [folder, { reason, atMs }] of this.tooLarge)
      if (folders.includes(folder) && performance.now() - atMs < RETRY_MS) reasons.set(folder, reason);
    const wanted = folders.filter((folder) => !reasons.has(folder));
    const first = wanted.filter((folder) => !session.tree.folder(folder)?.complete);
    for (const folder of first) log.info(`Making the first checkpoint of ${fromBytePath(folder)}.`);
    let shownAt = performance.now();
    const onProgress = (folder: string, entries: number): void => {
      if (performance.now() - shownAt < PROGRESS_MS) return;
      shownAt = performance.now();
      log.info(`First checkpoint of ${fromBytePath(folder)}: ${entries} files so far.`);
    };
    const how = { skip, watcher: this.watcher, strict: true, onProgress };
    let failed = await catchUp(session, wanted, how);
    if (failed.values().some((error) => codeOf(error) === "too_large")) {
      await collect(session);
      failed = await catchUp(session, wanted, how);
    }
    signal.throwIfAborted();
    for (const folder of wanted.filter((path) => failed.has(path))) {
      const reason = messageOf(failed.get(folder));
      reasons.set(folder, reason);
      if (codeOf(failed.get(folder)) === "too_large") this.tooLarge.set(folder, { reason, atMs: performance.now() });
    }
    for (const folder of first)
      if (!failed.has(folder)) log.info(`Made the first checkpoint of ${fromBytePath(folder)}.`);
    return reasons;
  }

  private async finish(heartbeat: Heartbeat): Promise<void> {
    using _beating = heartbeat;
    try {
      const isDue = await this.store.use(async (session) => {
        const failed = await catchUp(session, [], { watcher: this.watcher });
        const ours = session.journal.get(heartbeat.id)?.folders.find((folder) => failed.has(folder));
        if (ours !== undefined) throw failed.get(ours);
        session.journal.finish(heartbeat.id, "ended");
        return isCollectionDue(session);
      });
      if (isDue) this.collectLater();
    } catch (error) {
      log.error(`A command's changes are not recorded yet: ${messageOf(error)}`);
    }
  }

  private collectLater(): void {
    const { signal } = this.stopping;
    const collected = this.queue.run(async () => {
      // The command's reply goes first.
      await new Promise((resolve) => setImmediate(resolve));
      await this.store.use(async (session) => isCollectionDue(session) && collect(session), signal);
    }, signal);
    collected.catch((error) => signal.aborted || log.error(`Old checkpoints are not removed: ${messageOf(error)}`));
  }
}

/** Undoes the latest command that changed something, and says in a sentence what came of it. */
export async function undoLatest(state: State, source: Source): Promise<string> {
  using store = new Store(state.profile);
  try {
    if (!store.exists()) throw nothingToUndo();
    const undone = await store.use(async (session) => undoCommands(session, await chooseCommands(session, {})));
    auditUndo(state, source, undone);
    const { commands, actions, left, complete } = undone;
    const text = commands[0]?.command ?? "";
    const count = (items: unknown[]): string => `${items.length} ${items.length === 1 ? "path" : "paths"}`;
    const done = `"${text.length > 80 ? `${text.slice(0, 80).toWellFormed()}...` : text}": ${count(actions)} put back`;
    if (left.length === 0) return `Undid ${done}.`;
    const more = `${count(left)} left alone. "openclaw-mac undo ${commands[0]?.id} --dry-run" says why.`;
    return `${complete ? "Undid" : "Partly undid"} ${done}, ${more}`;
  } catch (error) {
    return codeOf(error) === "nothing_to_undo" ? messageOf(error) : `Could not undo. ${messageOf(error)}`;
  }
}

/** What undo would not cover in a folder, as sentences. */
export async function describeCoverage(
  folder: string,
  skip: readonly string[] = [],
  profile = resolveProfile(undefined, process.env),
): Promise<string[]> {
  return describeGaps(await expectedGaps(toBytePath(folder), new PrivatePaths(profile, skip), LIMITS), LIMITS);
}
