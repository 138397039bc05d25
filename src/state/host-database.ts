import { Database } from "bun:sqlite";
import { accessSync, closeSync, constants, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { DatabaseFile, isLockError } from "./files/database-file.ts";
import { tryWithDirectoryLock } from "./files/directory-lock.ts";
import { blocking, NotYet, WAIT_MS } from "./files/waiting.ts";
import { guardCheckpoints } from "./files/wal.ts";
import type { Profile } from "./profile.ts";

const RETRY_MS = 5;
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
  `ALTER TABLE audit ADD session TEXT;
   ALTER TABLE audit ADD confined INTEGER;
   UPDATE audit SET confined = 1 WHERE kind = 'run' AND reason || ';' GLOB 'confined;*'`,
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

interface Connection {
  db: Database;
  inode: number | undefined;
  logInode: number | undefined;
  durability: Durability;
  transaction: ReturnType<Database["transaction"]>;
  afterCommit(): void;
}

/** Our own database, shared by the app and the node host. Whatever is wrong with the file, it is never replaced. */
export class HostDatabase {
  readonly path: string;
  private readonly file: DatabaseFile;
  private opened: Connection | undefined;
  /** The writes that wait for the lock, oldest first. Each is true once it has succeeded or failed for good. */
  private readonly waiting: (() => boolean)[] = [];
  private timer: Timer | undefined;

  constructor(
    profile: Profile,
    private readonly migrations = MIGRATIONS,
  ) {
    this.path = join(profile.hostDir, "host.sqlite");
    this.file = new DatabaseFile(this.path);
  }

  /** Undefined while there is no file: reading creates none. A writer's lock is not in a reader's way. */
  read<T>(work: (db: Database) => T): T | undefined {
    const readIfThere = (): T | undefined => {
      const inode = this.file.inode();
      return inode === undefined ? undefined : (this.connection(inode).transaction.deferred(work) as T);
    };
    return blocking(() => this.reporting(readIfThere));
  }

  /** One transaction, by default on the disk once this resolves. If nothing is in its way it is done within the call. */
  write<T>(work: (db: Database) => T, durability: Durability = "FULL"): Promise<T> {
    const deadline = performance.now() + WAIT_MS;
    return new Promise((resolve, reject) => {
      this.waiting.push(() => {
        try {
          resolve(this.reporting(() => this.commit(work, durability)));
        } catch (error) {
          if (error instanceof NotYet && performance.now() < deadline) return false;
          reject(error);
        }
        return true;
      });
      this.writeWaiting();
    });
  }

  /** Whether `read` would answer now, and show all that was given to `write`. */
  isCurrent(): boolean {
    try {
      this.read(() => {});
      return this.waiting.length === 0;
    } catch (error) {
      if (error instanceof NotYet) return false;
      throw error;
    }
  }

  /** Throws if the file is unusable, and is false if there is none. Unlike `read`, it migrates nothing. */
  verify(): boolean {
    return blocking(() => this.reporting(() => this.checkIntegrity()));
  }

  /** For the end of the process, so it holds the thread for the writes that still wait. */
  close(): void {
    while (!this.writeWaiting()) Bun.sleepSync(RETRY_MS);
    this.disconnect();
  }

  /** True when none is left. */
  private writeWaiting(): boolean {
    clearTimeout(this.timer);
    while (this.waiting[0]?.()) this.waiting.shift();
    if (this.waiting.length === 0) return true;
    this.timer = setTimeout(() => this.writeWaiting(), RETRY_MS);
    return false;
  }

  private checkIntegrity(): boolean {
    if (this.file.inode() === undefined) return false;
    this.file.checkCompanions();
    accessSync(this.path, constants.R_OK | constants.W_OK);
    // A read-only connection would leave its -wal and -shm files behind.
    using db = new Database(this.path, { readwrite: true });
    this.knownVersion(db);
    const verdict = db.query<{ quick_check: string }, []>("PRAGMA quick_check(1)").get()?.quick_check;
    if (verdict !== "ok") throw Object.assign(new Error(verdict), { code: "SQLITE_CORRUPT" });
    return true;
  }

  private disconnect(): void {
    this.opened?.db.close();
    this.opened = undefined;
  }

  private commit<T>(work: (db: Database) => T, durability: Durability): T {
    const connection = this.connection(this.file.inode());
    if (connection.durability !== durability) {
      connection.db.run(`PRAGMA synchronous = ${durability}`);
      connection.durability = durability;
    }
    const result = connection.transaction.immediate(work) as T;
    connection.afterCommit();
    return result;
  }

  private reporting<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      const code = codeOf(error);
      if (error instanceof Failure || code === undefined) throw error;
      const advice = ADVICE.find(([pattern]) => pattern.test(code))?.[1] ?? "Check its permissions and the disk.";
      const message = `Cannot use ${this.path}: ${messageOf(error)}. ${advice}`;
      if (isLockError(error)) throw new NotYet("store_unavailable", message);
      this.disconnect();
      throw new Failure("store_unavailable", message);
    }
  }

  private connection(inode: number | undefined): Connection {
    if (this.opened && this.opened.inode === inode) return this.opened;
    if (inode === undefined) this.file.awaitReturn();
    if (this.opened) this.leaveReplacedFile(this.opened);
    if (inode === undefined) {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      // SQLite would make it readable by everyone.
      closeSync(openSync(this.path, "a", 0o600));
    }
    this.file.checkCompanions();
    checkHeader(this.path);
    const db = new Database(this.path, { strict: true });
    try {
      db.run("PRAGMA synchronous = FULL");
      if (this.knownVersion(db) < this.migrations.length) this.migrateInTurn(db);
    } catch (error) {
      db.close();
      throw error;
    }
    const transaction = db.transaction((work: (db: Database) => unknown) => {
      // A newer release may have migrated the file since we opened it.
      this.knownVersion(db);
      return work(db);
    });
    const inodes = { inode: this.file.inode(), logInode: this.file.inode("-wal") };
    this.opened = { db, ...inodes, durability: "FULL", transaction, afterCommit: guardCheckpoints(db) };
    return this.opened;
  }

  /** A log that the old file left behind belongs in that file. SQLite would lay its pages over the new one. */
  private leaveReplacedFile({ db, logInode }: Connection): void {
    if (logInode !== undefined && logInode === this.file.inode("-wal")) {
      for (const end of ["-wal", "-shm"]) rmSync(this.path + end, { force: true });
      db.run("PRAGMA wal_checkpoint(PASSIVE)");
    }
    this.disconnect();
  }

  /** Takes turns, so that two processes that switch to WAL at once do not keep refusing each other. */
  private migrateInTurn(db: Database): void {
    if (tryWithDirectoryLock(dirname(this.path), () => this.migrate(db))) return;
    throw Object.assign(new Error("database is locked"), { code: "SQLITE_BUSY" });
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
}
