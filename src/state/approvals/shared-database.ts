import { Database } from "bun:sqlite";
import { closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import type { Environment, Profile } from "../profile.ts";

/** As long as upstream waits. SQLite's own wait would stall every socket, so we wait between tries instead. */
const LOCK_WAIT_MS = 5000;
const LONGEST_PAUSE_MS = 50;

const CREATE_TABLE = `CREATE TABLE IF NOT EXISTS exec_approvals_config (
  config_key TEXT NOT NULL PRIMARY KEY,
  raw_json TEXT NOT NULL,
  socket_path TEXT,
  has_socket_token INTEGER NOT NULL,
  default_security TEXT,
  default_ask TEXT,
  default_ask_fallback TEXT,
  auto_allow_skills INTEGER,
  agent_count INTEGER NOT NULL,
  allowlist_count INTEGER NOT NULL,
  updated_at_ms INTEGER NOT NULL
) STRICT`;

function storeUnavailable(message: string): Failure {
  return new Failure("store_unavailable", message);
}

/** Upstream's state database, as a guest: we never migrate it, and create only the approvals table. */
export class SharedDatabase {
  readonly path: string;
  private opened: { db: Database; inode: number | undefined } | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly env: Environment,
  ) {
    this.path = join(profile.stateDir, "state", "openclaw.sqlite");
  }

  /** Nothing has been stored, here or in the file that older releases kept. */
  isAbsent(): boolean {
    this.refuseLegacyFile();
    return this.inode() === undefined;
  }

  /** Runs `work`, again if need be, until no other program's lock is in its way. "write" takes the write lock first. */
  async transact<T>(mode: "read" | "write", work: (db: Database) => T, signal?: AbortSignal): Promise<T> {
    const deadline = performance.now() + LOCK_WAIT_MS;
    for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      signal?.throwIfAborted();
      try {
        const db = this.connection();
        return mode === "write" ? db.transaction(work).immediate(db) : work(db);
      } catch (error) {
        if (!(error instanceof Error && error.name === "SQLiteError")) throw error;
        if (!/^SQLITE_(BUSY|LOCKED)/.test(codeOf(error) ?? "")) {
          this.close();
          throw storeUnavailable(`Cannot use ${this.path}: ${messageOf(error)}. Try "openclaw doctor --fix".`);
        }
        if (performance.now() > deadline) {
          throw storeUnavailable(
            `${this.path} stayed locked by another program for ${LOCK_WAIT_MS / 1000} s. Try again.`,
          );
        }
      }
      await Bun.sleep(pause);
    }
  }

  /** Upstream's rules for a second writer. */
  checkMayWrite(db: Database, changedAgents: () => string[]): void {
    const has = (table: string): boolean => !!db.query("SELECT 1 FROM sqlite_master WHERE name = ?").get(table);
    const supervised =
      has("config_machine_state") &&
      db.query("SELECT 1 FROM config_machine_state WHERE state_key = 'gateway.supervision'").get();
    if (supervised && this.env.OPENCLAW_SUPERVISOR_MODE?.trim().toLowerCase() !== "external") {
      throw storeUnavailable(`${this.path} belongs to an external supervisor. Change the approvals through it.`);
    }
    if (!has("agent_deletion_journal")) return;
    const leaving = db.query<[string], []>("SELECT agent_id FROM agent_deletion_journal").values().flat();
    const agent = leaving.length > 0 && changedAgents().find((id) => leaving.includes(id.toLowerCase()));
    if (agent) throw storeUnavailable(`Agent ${agent} is being deleted, so its approvals cannot change.`);
  }

  close(): void {
    this.opened?.db.close();
    this.opened = undefined;
  }

  private refuseLegacyFile(): void {
    const legacy = join(this.profile.stateDir, "exec-approvals.json");
    if (existsSync(legacy) || existsSync(`${legacy}.doctor-importing`)) {
      throw storeUnavailable(
        `${legacy} holds an older policy that is not in force. Import it with "openclaw doctor --fix".`,
      );
    }
  }

  private connection(): Database {
    this.refuseLegacyFile();
    // A reset or a restore puts another file in its place.
    if (this.opened && this.opened.inode === this.inode()) return this.opened.db;
    this.close();
    this.createFile();
    const db = new Database(this.path, { strict: true });
    try {
      this.prepareSchema(db);
    } catch (error) {
      db.close();
      throw error;
    }
    this.opened = { db, inode: this.inode() };
    return db;
  }

  private inode(): number | undefined {
    return statSync(this.path, { throwIfNoEntry: false })?.ino;
  }

  /** SQLite would make it readable by everyone, and it holds the socket's token. */
  private createFile(): void {
    try {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      if (!existsSync(this.path)) closeSync(openSync(this.path, "a", 0o600));
    } catch (error) {
      throw storeUnavailable(`Cannot create ${this.path}: ${messageOf(error)}.`);
    }
  }

  private prepareSchema(db: Database): void {
    const version = db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version;
    db.run("PRAGMA synchronous = NORMAL");
    if (version === 0) {
      db.run("PRAGMA journal_mode = WAL");
      db.run(CREATE_TABLE);
      return;
    }
    const meta = db.query(
      "SELECT 1 FROM schema_meta WHERE meta_key = 'primary' AND role = 'global' AND schema_version = ?",
    );
    if (!meta.get(version ?? 0)) {
      throw storeUnavailable(`${this.path} is not a complete OpenClaw state database. Try "openclaw doctor --fix".`);
    }
  }
}
