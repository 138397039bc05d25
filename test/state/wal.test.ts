import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { guardCheckpoints, hasWalResetBug, LOG_LIMIT_BYTES } from "../../src/state/files/wal.ts";
import { scratchDir } from "../support/scratch.ts";

test("the releases with the fix are those that SQLite names", () => {
  const fixed = ["3.44.6", "3.50.7", "3.51.3", "3.52.0", "4.0.0"];
  const faulty = ["3.39.5", "3.43.2", "3.44.5", "3.45.0", "3.50.6", "3.51.0", "3.51.2", ""];
  expect([...fixed, ...faulty].filter(hasWalResetBug)).toEqual(faulty);
});

test("with a faulty SQLite, no checkpoint is made beside another writer, and the log stays short", () => {
  const path = `${scratchDir()}/test.sqlite`;
  using db = new Database(path);
  db.run("PRAGMA journal_mode = WAL; CREATE TABLE t (b BLOB)");
  const afterCommit = guardCheckpoints(db, "3.43.2");
  const insert = (bytes: number) => db.run(`INSERT INTO t VALUES (zeroblob(${bytes}))`);

  insert(2 * LOG_LIMIT_BYTES);
  using other = new Database(path);
  other.run("BEGIN IMMEDIATE");
  afterCommit();
  expect(statSync(path).size).toBeLessThan(LOG_LIMIT_BYTES);
  other.run("COMMIT");

  for (let count = 0; count < 12; count++) {
    insert(LOG_LIMIT_BYTES / 4);
    afterCommit();
  }
  expect(statSync(`${path}-wal`).size).toBeLessThan(1.5 * LOG_LIMIT_BYTES);
  expect(other.query("SELECT count(*), (SELECT * FROM pragma_integrity_check) FROM t").values()).toEqual([[13, "ok"]]);
});
