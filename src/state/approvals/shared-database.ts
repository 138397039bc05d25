import { Database } from "bun:sqlite";
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure, messageOf } from "../../base/failure.ts";
import { DatabaseFile, isLockError } from "../files/database-file.ts";
import { eventually, NotYet, WAIT_MS } from "../files/waiting.ts";
import { guardCheckpoints } from "../files/wal.ts";
import type { Environment, Profile } from "../profile.ts";

/** That of OpenClaw 2026.9.6. */
const NEWEST_KNOWN_VERSION = 18;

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

function versionOf(db: Database): number {
  return db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
}

function storeUnavailable(message: string): Failure {
  return new Failure("store_unavailable", message);
}

interface Connection {
  db: Database;
  inode: number | undefined;
  transaction: ReturnType<Database["transaction"]>;
  afterCommit(): void;
}

/** Upstream's state database, as a guest: we never migrate it, and create only the approvals table. */
export class SharedDatabase {
  readonly path: string;
  private readonly file: DatabaseFile;
  private opened: Connection | undefined;

  constructor(
    profile: Profile,
    private readonly env: Environment,
  ) {
    this.path = join(profile.stateDir, "state", "openclaw.sqlite");
    this.file = new DatabaseFile(this.path);
  }

  isAbsent(): boolean {
    return this.file.inode() === undefined;
  }

  /** Whether an older release of OpenClaw was the last to use it. */
  isOlder(db: Database): boolean {
    const version = versionOf(db);
    return version > 0 && version < NEWEST_KNOWN_VERSION;
  }

  /**
   * Runs `work`, again if need be, until no other program's lock is in its way. "write" takes the write lock first.
   * "may-write" takes it only if `work` writes, and SQLite refuses that if another has committed since `work` read.
   */
  transact<T>(mode: "read" | "may-write" | "write", work: (db: Database) => T, signal?: AbortSignal): Promise<T> {
    let locksFirst = mode === "write";
    return eventually(() => {
      try {
        const { db, transaction, afterCommit } = this.connection();
        if (mode === "read") return work(db);
        const result = (locksFirst ? transaction.immediate(work) : transaction.deferred(work)) as T;
        afterCommit();
        return result;
      } catch (error) {
        if (!(error instanceof Error && error.name === "SQLiteError")) throw error;
        if (isLockError(error)) {
          locksFirst = true;
          const message = `${this.path} stayed locked by another program for ${WAIT_MS / 1000} s. Try again.`;
          throw new NotYet("store_unavailable", message);
        }
        this.close();
        throw storeUnavailable(`Cannot use ${this.path}: ${messageOf(error)}. Try "openclaw doctor --fix".`);
      }
    }, signal);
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

  /** Asked each time, since a newer OpenClaw may migrate the file while we have it open. */
  private refuseNewerSchema(db: Database): void {
    const version = versionOf(db);
    if (version <= NEWEST_KNOWN_VERSION) return;
    throw storeUnavailable(
      `${this.path} has schema version ${version}, newer than the ${NEWEST_KNOWN_VERSION} that this release knows, so nothing is written to it and no command runs. Update openclaw-mac.`,
    );
  }

  private connection(): Connection {
    const inode = this.file.inode();
    if (this.opened && this.opened.inode === inode) return this.opened;
    if (inode === undefined) this.file.awaitReturn();
    this.close();
    this.file.checkCompanions();
    this.createFile();
    const db = new Database(this.path, { strict: true });
    try {
      this.prepareSchema(db);
      const transaction = db.transaction((work: (db: Database) => unknown) => {
        this.refuseNewerSchema(db);
        return work(db);
      });
      this.opened = { db, inode: this.file.inode(), transaction, afterCommit: guardCheckpoints(db) };
      return this.opened;
    } catch (error) {
      db.close();
      throw error;
    }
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
    const version = versionOf(db);
    db.run("PRAGMA synchronous = NORMAL");
    if (version === 0) {
      db.run("PRAGMA journal_mode = WAL");
      db.run(CREATE_TABLE);
      return;
    }
    const meta = db.query(
      "SELECT 1 FROM schema_meta WHERE meta_key = 'primary' AND role = 'global' AND schema_version = ?",
    );
    if (!meta.get(version)) {
      throw storeUnavailable(`${this.path} is not a complete OpenClaw state database. Try "openclaw doctor --fix".`);
    }
  }
}
