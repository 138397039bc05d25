import { Database } from "bun:sqlite";
import { closeSync, fstatSync, futimesSync, mkdirSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { tryLock } from "../../ffi/libc.ts";
import { DatabaseFile } from "../../state/files/database-file.ts";
import type { Profile } from "../../state/profile.ts";
import { LIMITS, type Limits } from "../limits.ts";
import { Pace } from "../pace.ts";
import { Blobs } from "./blobs.ts";
import { Journal } from "./journal.ts";
import { Tree } from "./tree.ts";

const FORMAT = 1;
const COMMIT_MS = 100;
const LOCK_RETRY_MS = 4;
/** Whoever holds the lock shows signs of life. Others wait for as long as it does. */
const SIGN_OF_LIFE_MS = 1000;
const SILENCE_MS = 30_000;

const SCHEMA = `
  CREATE TABLE folders (path TEXT PRIMARY KEY, skip TEXT NOT NULL, complete INTEGER NOT NULL,
    usedAtMs INTEGER NOT NULL, problem TEXT) WITHOUT ROWID;
  CREATE TABLE entries (parent TEXT, name TEXT, version TEXT NOT NULL, stamp TEXT NOT NULL,
    PRIMARY KEY (parent, name)) WITHOUT ROWID;
  CREATE TABLE commands (id TEXT PRIMARY KEY, atMs INTEGER NOT NULL, status TEXT NOT NULL, about TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
  CREATE INDEX running ON commands (id) WHERE status = 'running';
  CREATE TABLE steps (number INTEGER PRIMARY KEY, command TEXT NOT NULL, path TEXT NOT NULL, before TEXT, after TEXT,
    shared INTEGER NOT NULL, late INTEGER NOT NULL);
  CREATE INDEX steps_of_command ON steps (command);
  CREATE TABLE blobs (hash TEXT NOT NULL UNIQUE, size INTEGER NOT NULL, bytes BLOB);
  CREATE TABLE totals (bytes INTEGER NOT NULL, collectedBytes INTEGER NOT NULL, collectedAtMs INTEGER NOT NULL);
  INSERT INTO totals VALUES (0, 0, 1000 * strftime('%s'));
  CREATE TRIGGER blob_added AFTER INSERT ON blobs BEGIN UPDATE totals SET bytes = bytes + new.size; END;
  CREATE TRIGGER blob_removed AFTER DELETE ON blobs BEGIN UPDATE totals SET bytes = bytes - old.size; END;
  PRAGMA user_version = ${FORMAT};`;

/** The store while we hold its lock. What is written is committed at some pauses of `pace`, and at the end. */
export interface Session {
  readonly profile: Profile;
  readonly limits: Limits;
  readonly db: Database;
  readonly blobs: Blobs;
  readonly tree: Tree;
  readonly journal: Journal;
  readonly pace: Pace;
  commit(): void;
  rollBack(): void;
}

/** `host/undo/`, which the app, a node host and the CLI use in turn. */
export class Store {
  readonly path: string;
  private readonly file: string;
  private opened: { db: Database; inode: number } | undefined;

  constructor(
    readonly profile: Profile,
    readonly limits: Limits = LIMITS,
  ) {
    this.path = join(profile.hostDir, "undo");
    this.file = join(this.path, "undo.sqlite");
  }

  exists(): boolean {
    return new DatabaseFile(this.file).inode() !== undefined;
  }

  async use<T>(work: (session: Session) => Promise<T>, signal?: AbortSignal): Promise<T> {
    using _lock = await this.lock(signal);
    const { profile, limits, path } = this;
    const db = this.database();
    const end = (how: "COMMIT" | "ROLLBACK"): void => void (db.inTransaction && db.query(how).run());
    const restart = (how: "COMMIT" | "ROLLBACK") => (): void => {
      end(how);
      db.query("BEGIN").run();
    };
    const [commit, rollBack] = [restart("COMMIT"), restart("ROLLBACK")];
    let committedAt = performance.now();
    const pace = new Pace(signal, () => {
      if (performance.now() - committedAt < COMMIT_MS) return;
      commit();
      committedAt = performance.now();
    });
    const parts = { blobs: new Blobs(db, path, pace), tree: new Tree(db), journal: new Journal(db, path, pace) };
    rollBack();
    try {
      const result = await work({ profile, limits, db, pace, commit, rollBack, ...parts });
      end("COMMIT");
      return result;
    } finally {
      end("ROLLBACK");
    }
  }

  [Symbol.dispose](): void {
    this.opened?.db.close();
    this.opened = undefined;
  }

  private async lock(signal?: AbortSignal): Promise<Disposable> {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    using held = new DisposableStack();
    const fd = held.adopt(openSync(this.path, "r"), closeSync);
    let [sign, signAt] = [0, 0];
    while (!tryLock(fd)) {
      const { mtimeMs } = fstatSync(fd);
      if (mtimeMs !== sign) [sign, signAt] = [mtimeMs, performance.now()];
      if (performance.now() - signAt > SILENCE_MS)
        throw new Failure("busy", `Another process holds ${this.path} and does nothing. Resume it, or end it.`);
      await Bun.sleep(LOCK_RETRY_MS);
      signal?.throwIfAborted();
    }
    held.adopt(
      setInterval(() => showLife(fd), SIGN_OF_LIFE_MS),
      clearInterval,
    );
    return held.move();
  }

  /** Opens it anew when the owner has removed or replaced it. */
  private database(): Database {
    const place = new DatabaseFile(this.file);
    if (this.opened && this.opened.inode === place.inode()) return this.opened.db;
    this[Symbol.dispose]();
    place.checkCompanions();
    // SQLite gives its other files the mode of this one.
    if (place.inode() === undefined) closeSync(openSync(this.file, "a", 0o600));
    const db = new Database(this.file);
    try {
      const format = db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version;
      if (format && format !== FORMAT)
        throw new Failure("store_unavailable", `${this.file} was written by a newer version.`);
      if (!format) db.run("PRAGMA auto_vacuum = INCREMENTAL");
      db.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608");
      if (!format) db.transaction(() => db.run(SCHEMA))();
    } catch (error) {
      db.close();
      throw error;
    }
    this.opened = { db, inode: statSync(this.file).ino };
    return db;
  }
}

function showLife(fd: number): void {
  try {
    futimesSync(fd, new Date(), new Date());
  } catch {
    // The work itself reports a store that cannot be written.
  }
}
