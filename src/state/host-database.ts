import { Database } from "bun:sqlite";
import { accessSync, closeSync, constants, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { LOCK_RETRY_MS, LOCK_WAIT_MS, tryWithDirectoryLock } from "./files/directory-lock.ts";
import type { Profile } from "./profile.ts";

/** The wait stalls the event loop, but only our own short transactions ever hold the lock. */
const BUSY_TIMEOUT_MS = 5000;
const HEADER = "SQLite format 3\0";

/** The file's version is the number of these that it has had. Append; never edit or reorder. */
const MIGRATIONS: readonly string[] = [
  `CREATE TABLE saved_gateways (
     id TEXT NOT NULL PRIMARY KEY,
     name TEXT NOT NULL,
     url TEXT NOT NULL,
     auth TEXT NOT NULL CHECK (auth IN ('none', 'token', 'password', 'browser')),
     tlsFingerprint TEXT,
     subject TEXT,
     expiresAtMs INTEGER,
     store TEXT NOT NULL,
     revision TEXT NOT NULL
   ) STRICT;
   CREATE TABLE secret_revisions (revision TEXT NOT NULL PRIMARY KEY, store TEXT NOT NULL) STRICT`,
  `CREATE TABLE timed_grants (
     id TEXT NOT NULL PRIMARY KEY,
     agentId TEXT NOT NULL,
     scope TEXT NOT NULL,
     pattern TEXT NOT NULL,
     argPattern TEXT,
     allows TEXT NOT NULL,
     grantedAtMs INTEGER NOT NULL,
     grantedAtUptimeMs INTEGER NOT NULL,
     durationMs INTEGER NOT NULL
   ) STRICT`,
  `CREATE TABLE audit (
     id INTEGER PRIMARY KEY,
     atMs INTEGER NOT NULL,
     kind TEXT NOT NULL,
     origin TEXT NOT NULL,
     peer TEXT,
     agent TEXT,
     command TEXT,
     cwd TEXT,
     verdict TEXT,
     reason TEXT,
     before TEXT,
     after TEXT,
     outcome TEXT,
     exitCode INTEGER,
     durationMs INTEGER
   ) STRICT;
   CREATE INDEX audit_by_time ON audit (atMs);
   CREATE TABLE audit_seen (subject TEXT NOT NULL PRIMARY KEY, facts TEXT NOT NULL) STRICT`,
];

/** NORMAL does not wait for the disk: such a write survives a crash of ours, but not always a power cut. */
type Durability = "FULL" | "NORMAL";

const ADVICE: [code: RegExp, advice: string][] = [
  [/^SQLITE_(CORRUPT|NOTADB)/, "It is damaged. Restore it from a backup, or move it away to start afresh."],
  [/^(SQLITE_FULL|ENOSPC|EDQUOT)/, "Free some disk space and try again."],
  [/^SQLITE_(BUSY|LOCKED)/, "Another program keeps it locked. Try again."],
];

/** SQLite would take the pages in its log for the database, and write them over whatever else has the file's name. */
function checkHeader(path: string): void {
  const header = Buffer.alloc(HEADER.length);
  const fd = openSync(path, "r");
  try {
    if (readSync(fd, header) === 0 || header.toString("latin1") === HEADER) return;
  } finally {
    closeSync(fd);
  }
  throw Object.assign(new Error("file is not a database"), { code: "SQLITE_NOTADB" });
}

/** Our own database, shared by the app and the node host. Whatever is wrong with the file, it is never replaced. */
export class HostDatabase {
  readonly path: string;
  private opened: { db: Database; inode: number | undefined; durability: Durability } | undefined;

  constructor(
    profile: Profile,
    private readonly migrations = MIGRATIONS,
  ) {
    this.path = join(profile.hostDir, "host.sqlite");
  }

  /** Undefined while there is no file: reading creates none. */
  read<T>(work: (db: Database) => T): T | undefined {
    return this.reporting(() => (this.inode() === undefined ? undefined : this.transact("deferred", work)));
  }

  /** One transaction, which by default is on the disk when this returns. */
  write<T>(work: (db: Database) => T, durability: Durability = "FULL"): T {
    return this.reporting(() => this.transact("immediate", work, durability));
  }

  /** Throws if the file is unusable, and is false if there is none. Unlike `read`, it migrates nothing. */
  verify(): boolean {
    return this.reporting(() => {
      if (this.inode() === undefined) return false;
      accessSync(this.path, constants.R_OK | constants.W_OK);
      // A read-only connection would leave its -wal and -shm files behind.
      using db = new Database(this.path, { readwrite: true });
      db.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
      this.knownVersion(db);
      const verdict = db.query<{ quick_check: string }, []>("PRAGMA quick_check(1)").get()?.quick_check;
      if (verdict !== "ok") throw Object.assign(new Error(verdict), { code: "SQLITE_CORRUPT" });
      return true;
    });
  }

  close(): void {
    this.opened?.db.close();
    this.opened = undefined;
  }

  private transact<T>(mode: "deferred" | "immediate", work: (db: Database) => T, durability?: Durability): T {
    const db = this.connection();
    if (durability && this.opened && this.opened.durability !== durability) {
      db.run(`PRAGMA synchronous = ${durability}`);
      this.opened.durability = durability;
    }
    const checked = db.transaction(() => {
      // A newer release may have migrated the file since we opened it.
      this.knownVersion(db);
      return work(db);
    });
    return checked[mode]();
  }

  private reporting<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      const code = codeOf(error);
      if (error instanceof Failure || code === undefined) throw error;
      this.close();
      const advice = ADVICE.find(([pattern]) => pattern.test(code))?.[1] ?? "Check its permissions and the disk.";
      throw new Failure("store_unavailable", `Cannot use ${this.path}: ${messageOf(error)}. ${advice}`);
    }
  }

  private connection(): Database {
    // A reset or a restore puts another file in its place.
    if (this.opened && this.opened.inode === this.inode()) return this.opened.db;
    this.close();
    if (this.inode() === undefined) {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      // SQLite would make it readable by everyone.
      closeSync(openSync(this.path, "a", 0o600));
    }
    checkHeader(this.path);
    const db = new Database(this.path, { strict: true });
    try {
      db.run(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = FULL`);
      if (this.knownVersion(db) < this.migrations.length) this.migrateInTurn(db);
    } catch (error) {
      db.close();
      throw error;
    }
    this.opened = { db, inode: this.inode(), durability: "FULL" };
    return db;
  }

  /** Takes turns, because two processes that switch to WAL at once get SQLITE_BUSY without any wait. */
  private migrateInTurn(db: Database): void {
    const deadline = performance.now() + LOCK_WAIT_MS;
    while (!tryWithDirectoryLock(dirname(this.path), () => this.migrate(db))) {
      if (performance.now() > deadline) throw Object.assign(new Error("database is locked"), { code: "SQLITE_BUSY" });
      Bun.sleepSync(LOCK_RETRY_MS);
    }
  }

  private migrate(db: Database): void {
    db.run("PRAGMA journal_mode = WAL");
    db.transaction(() => {
      for (const migration of this.migrations.slice(this.knownVersion(db))) db.run(migration);
      db.run(`PRAGMA user_version = ${this.migrations.length}`);
    }).immediate();
  }

  private knownVersion(db: Database): number {
    const version = db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
    if (version <= this.migrations.length) return version;
    throw new Failure(
      "store_unavailable",
      `${this.path} has version ${version}, and this release knows only ${this.migrations.length}. Install the newer release again.`,
    );
  }

  private inode(): number | undefined {
    return statSync(this.path, { throwIfNoEntry: false })?.ino;
  }
}
