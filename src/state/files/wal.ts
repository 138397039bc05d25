// Before 3.51.3, a checkpoint that starts while another connection commits can lose later transactions (SQLite's
// "WAL-reset bug"). Bun brings a newer SQLite on Linux, but uses Apple's on macOS. The fault is in the checkpointer alone.
import { Database } from "bun:sqlite";
import { statSync } from "node:fs";

/** About where SQLite would checkpoint by itself. */
export const LOG_LIMIT_BYTES = 4 * 1024 * 1024;
const FIXED = ">=3.51.3 || ~3.50.7 || ~3.44.6";

export function hasWalResetBug(version: string): boolean {
  return !Bun.semver.satisfies(version, FIXED);
}

export function sqliteVersion(db: Database): string {
  return db.query<{ version: string }, []>("SELECT sqlite_version() AS version").get()?.version ?? "";
}

/**
 * For a connection that shares its file with other writers: call the result after each commit. The checkpoint on
 * closing needs no care, since only the last connection makes it.
 */
export function guardCheckpoints(db: Database, version = sqliteVersion(db)): () => void {
  if (!hasWalResetBug(version)) return () => {};
  // The limit shrinks the file when the log starts over, so that its size tells when the next checkpoint is due.
  db.run(`PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = ${LOG_LIMIT_BYTES}`);
  let changesSeen: unknown = 0;
  return () => {
    try {
      const changes = db.query("SELECT total_changes()").values()[0]?.[0];
      if (changes === changesSeen) return;
      changesSeen = changes;
      if (statSync(`${db.filename}-wal`).size > LOG_LIMIT_BYTES) checkpointUnderWriteLock(db);
    } catch {
      // The commit stands, and the next one tries again.
    }
  };
}

/** A connection cannot checkpoint inside its own transaction, and a FULL checkpoint goes on without the lock if it is taken. */
function checkpointUnderWriteLock(db: Database): void {
  using checkpointer = new Database(db.filename, { readwrite: true });
  db.transaction(() => checkpointer.run("PRAGMA wal_checkpoint(PASSIVE)")).immediate();
}
