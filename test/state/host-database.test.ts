import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { HostDatabase } from "../../src/state/host-database.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { SRC, spawnScript } from "../support/processes.ts";
import { scratchDir } from "../support/scratch.ts";

const FIRST = "CREATE TABLE t (a)";
const SECOND = "ALTER TABLE t ADD b DEFAULT 2";
const newProfile = () => resolveProfile(undefined, { HOME: scratchDir() });
const rows = (db) => db.query("SELECT * FROM t").all();
const insert = (db) => db.run("INSERT INTO t (a) VALUES (1)");

test("reading creates nothing, and writing creates private files", async () => {
  const profile = newProfile();
  const database = new HostDatabase(profile, [FIRST]);
  expect(database.read(rows)).toBeUndefined();
  expect(readdirSync(profile.home)).toEqual([]);
  await database.write(insert);
  for (const end of ["", "-wal", "-shm"]) expect(statSync(database.path + end).mode & 0o777).toBe(0o600);
});

test("a migration keeps the rows, a failed one changes nothing, and an older release then refuses the file", async () => {
  const profile = newProfile();
  const older = new HostDatabase(profile, [FIRST]);
  await older.write(insert);
  expect(() => new HostDatabase(profile, [FIRST, SECOND, FIRST]).read(rows)).toThrow("already exists");
  expect(older.read(rows)).toEqual([{ a: 1 }]);
  const newer = new HostDatabase(profile, [FIRST, SECOND]);
  expect(newer.read(rows)).toEqual([{ a: 1, b: 2 }]);
  for (const old of [older, new HostDatabase(profile, [FIRST])])
    await expect(old.write(insert)).rejects.toThrow("has version 2");
  expect(newer.read(rows)).toHaveLength(1);
});

test("a damaged file is reported and kept", async () => {
  const profile = newProfile();
  const database = new HostDatabase(profile);
  mkdirSync(profile.hostDir, { recursive: true });
  writeFileSync(database.path, "junk".repeat(2000));
  await expect(database.write(insert)).rejects.toThrow(/host\.sqlite.*damaged/);
  expect(readFileSync(database.path, "utf8")).toBe("junk".repeat(2000));
});

test("a full disk is reported and loses nothing", async () => {
  const database = new HostDatabase(newProfile(), [FIRST]);
  await database.write(insert);
  // SQLite's own page limit stands in for the disk's: both give SQLITE_FULL.
  const overflow = (db) => db.run("DELETE FROM t; PRAGMA max_page_count = 4; INSERT INTO t VALUES (zeroblob(99999))");
  await expect(database.write(overflow)).rejects.toThrow("Free some disk space");
  expect(database.read(rows)).toEqual([{ a: 1 }]);
});

test("processes that create and write it at once lose no row", async () => {
  const profile = newProfile();
  const script = `import { HostDatabase } from "${SRC}/state/host-database.ts";
    const database = new HostDatabase(${JSON.stringify(profile)}, ["${FIRST}"]);
    for (let i = 0; i < 25; i++) await database.write((db) => db.run("INSERT INTO t SELECT count(*) FROM t"));`;
  expect(await Promise.all([1, 2, 3].map(() => spawnScript(script).exited))).toEqual([0, 0, 0]);
  expect(new Set(new HostDatabase(profile, [FIRST]).read(rows).map(({ a }) => a)).size).toBe(75);
});
