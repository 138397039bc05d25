import type { Database } from "bun:sqlite";
import { closeSync, fstatSync, futimesSync, mkdirSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../base/failure.ts";
import { tryLock } from "../../ffi/libc.ts";
import type { Pace } from "../pace.ts";
import type { Version } from "../version.ts";

const PAGE = 1000;
const HEARTBEAT_MS = 100;
/** A command may outlive the last heartbeat by this much. */
const DYING_MS = 3 * HEARTBEAT_MS;

export interface About {
  /** With its secrets masked. */
  command: string;
  cwd: string;
  agent?: string;
  session?: string;
  folders: string[];
  /** Only an undo has it: the commands that it takes back. */
  undoes?: string[];
}

export interface Command extends About {
  id: string;
  atMs: number;
  /** "interrupted" if its end was not seen, or if it is an undo that did not do all it should. */
  status: "running" | "ended" | "interrupted";
  undone: boolean;
}

/** One difference between two looks at a path. */
export interface Step {
  path: string;
  before: Version;
  after: Version;
  /** Another command was running too, and has the same step. */
  shared: boolean;
  /** Found after a crash, and younger than the crash. */
  late: boolean;
}

type CommandRow = Pick<Command, "id" | "atMs" | "status"> & { about: string; undone: number };
type StepRow = Omit<Step, "shared" | "late"> & { number: number; shared: number; late: number };

function commandOf({ about, undone, ...row }: CommandRow): Command {
  return { ...(JSON.parse(about) as About), ...row, undone: undone === 1 };
}

/** A locked file that tells other processes that a command is running, and after a crash until when it ran. */
export class Heartbeat {
  private fd: number | undefined;
  private readonly timer: Timer;

  constructor(
    readonly id: string,
    path: string,
  ) {
    this.fd = openSync(path, "wx", 0o600);
    tryLock(this.fd);
    this.timer = setInterval(() => this.beat(), HEARTBEAT_MS).unref();
  }

  /** Unless the journal has its end, the next checkpoint treats the command as one that died now. */
  [Symbol.dispose](): void {
    clearInterval(this.timer);
    this.beat();
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  /** When the command stopped at the latest, or undefined while it runs. */
  static stoppedAtMs(path: string): number | undefined {
    using open = new DisposableStack();
    try {
      const fd = open.adopt(openSync(path, "r"), closeSync);
      return tryLock(fd) ? fstatSync(fd).mtimeMs + DYING_MS : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return Date.now();
      throw error;
    }
  }

  private beat(): void {
    try {
      if (this.fd !== undefined) futimesSync(this.fd, new Date(), new Date());
    } catch {
      // Then more of a crashed command's changes count as late, and undo is the more careful.
    }
  }
}

/** The commands that are running or have changed something, and their steps. */
export class Journal {
  private readonly heartbeats: string;

  constructor(
    private readonly db: Database,
    storePath: string,
    private readonly pace: Pace,
  ) {
    this.heartbeats = join(storePath, "running");
  }

  start(about: About): Heartbeat {
    const id = crypto.randomUUID().slice(0, 8);
    this.db.query("INSERT INTO commands VALUES (?, ?, 'running', ?, 0)").run(id, Date.now(), JSON.stringify(about));
    mkdirSync(this.heartbeats, { recursive: true, mode: 0o700 });
    return new Heartbeat(id, join(this.heartbeats, id));
  }

  /** A command that changed nothing leaves no trace. */
  finish(id: string, status: "ended" | "interrupted"): void {
    if (this.db.query("SELECT 1 FROM steps WHERE command = ?").get(id))
      this.db.query("UPDATE commands SET status = ? WHERE id = ?").run(status, id);
    else this.db.query("DELETE FROM commands WHERE id = ?").run(id);
    rmSync(join(this.heartbeats, id), { force: true });
  }

  /** Those without a recorded end. `stoppedAtMs` is set where nobody is left to record it. */
  unfinished(): (Command & { stoppedAtMs: number | undefined })[] {
    const rows = this.db.query<CommandRow, []>("SELECT * FROM commands WHERE status = 'running' ORDER BY atMs").all();
    return rows.map((row) => ({
      ...commandOf(row),
      stoppedAtMs: Heartbeat.stoppedAtMs(join(this.heartbeats, row.id)),
    }));
  }

  get(id: string): Command | undefined {
    const row = this.db.query<CommandRow, [string]>("SELECT * FROM commands WHERE id = ?").get(id);
    return row ? commandOf(row) : undefined;
  }

  /** Those with steps, from the one whose last step is the newest. */
  async newestFirst(): Promise<Command[]> {
    const query = this.db.query<CommandRow & { last: number | null }, [string]>(
      `SELECT *, (SELECT max(number) FROM steps WHERE command = id) AS last FROM commands
       WHERE id > ? ORDER BY id LIMIT ${PAGE}`,
    );
    const found: [last: number, Command][] = [];
    for (let page = query.all(""); page.length > 0; page = query.all(page.at(-1)?.id ?? "")) {
      for (const { last, ...row } of page) if (last !== null) found.push([last, commandOf(row)]);
      await this.pace.step();
    }
    return found.sort(([a], [b]) => b - a).map(([, command]) => command);
  }

  setUndone(id: string, undone: boolean): void {
    this.db.query("UPDATE commands SET undone = ?1 WHERE id = ?2 AND undone != ?1").run(Number(undone), id);
  }

  addStep(id: string, { path, before, after, shared, late }: Step): void {
    this.db
      .query("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)")
      .run(id, path, before, after, Number(shared), Number(late));
  }

  /** For each path, the steps of these commands in the order in which they were seen. */
  async stepsByPath(ids: readonly string[]): Promise<Map<string, Step[]>> {
    const query = this.db.query<StepRow, [string, number]>(
      `SELECT number, path, before, after, shared, late FROM steps
       WHERE command = ? AND number > ? ORDER BY number LIMIT ${PAGE}`,
    );
    const byPath = new Map<string, (Step & { number: number })[]>();
    for (const id of ids) {
      for (let page = query.all(id, 0); page.length > 0; page = query.all(id, page.at(-1)?.number ?? 0)) {
        for (const row of page) {
          const steps = byPath.get(row.path) ?? [];
          const place = steps.findLastIndex(({ number }) => number < row.number) + 1;
          steps.splice(place, 0, { ...row, shared: row.shared === 1, late: row.late === 1 });
          byPath.set(row.path, steps);
        }
        await this.pace.step();
      }
    }
    return byPath;
  }

  /** The command goes first, so that nobody can undo a part of it. `sweep` removes the rest after a crash. */
  async forget(id: string): Promise<void> {
    this.db.query("DELETE FROM commands WHERE id = ?").run(id);
    const some = this.db.query(
      `DELETE FROM steps WHERE number IN (SELECT number FROM steps WHERE command = ? LIMIT ${PAGE})`,
    );
    while (some.run(id).changes > 0) await this.pace.step();
  }

  async sweep(): Promise<void> {
    const next = this.db.query<{ id: string | null }, [string]>(
      "SELECT min(command) AS id FROM steps WHERE command > ?",
    );
    for (let id = next.get("")?.id; id; id = next.get(id)?.id) {
      if (!this.get(id)) await this.forget(id);
      await this.pace.step();
    }
  }
}
