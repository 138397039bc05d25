import type { Database } from "bun:sqlite";
import { nameOf, parentOf } from "../paths.ts";

const PAGE = 1000;

export interface Entry {
  version: string;
  /** While a file's status gives this stamp, it need not be read again. */
  stamp: string;
}

export interface Folder {
  path: string;
  /** A JSON list of the paths to skip. */
  skip: string;
  /** 1 once a checkpoint has been through all of it. */
  complete: number;
  usedAtMs: number;
  /** Why its latest checkpoint failed. */
  problem: string | null;
}

/** What was last seen at each path. It is one tree for all allowed folders, which may lie within each other. */
export class Tree {
  constructor(private readonly db: Database) {}

  get(path: string): Entry | undefined {
    const query = this.db.query<Entry, string[]>("SELECT version, stamp FROM entries WHERE parent = ? AND name = ?");
    return query.get(parentOf(path), nameOf(path)) ?? undefined;
  }

  /** The tree may be changed between two of these. */
  *children(folder: string): Generator<Entry & { name: string }> {
    const query = this.db.query<Entry & { name: string }, string[]>(
      `SELECT name, version, stamp FROM entries WHERE parent = ? AND name > ? ORDER BY name LIMIT ${PAGE}`,
    );
    for (let after: string | undefined = ""; after !== undefined; ) {
      const page = query.all(folder, after);
      yield* page;
      after = page[PAGE - 1]?.name;
    }
  }

  *all(): Generator<{ path: string; version: string }> {
    type Row = { parent: string; name: string; version: string };
    const query = this.db.query<Row, string[]>(
      `SELECT parent, name, version FROM entries WHERE (parent, name) > (?, ?) ORDER BY parent, name LIMIT ${PAGE}`,
    );
    for (let after: Row | undefined = { parent: "", name: "", version: "" }; after; ) {
      const page = query.all(after.parent, after.name);
      for (const { parent, name, version } of page) yield { path: `${parent}/${name}`, version };
      after = page[PAGE - 1];
    }
  }

  /** What is not covered in a folder. It reads all of the folder's rows at once. */
  gaps(folder: string): { path: string; version: string }[] {
    const query = this.db.query<{ path: string; version: string }, [string]>(
      `SELECT parent || '/' || name AS path, version FROM entries
       WHERE (parent = ?1 OR (parent >= ?1 || '/' AND parent < ?1 || '0')) AND version GLOB 'x*' ORDER BY path`,
    );
    return query.all(folder);
  }

  set(path: string, { version, stamp }: Entry): void {
    this.db
      .query("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)")
      .run(parentOf(path), nameOf(path), version, stamp);
  }

  delete(path: string): void {
    this.db.query("DELETE FROM entries WHERE parent = ? AND name = ?").run(parentOf(path), nameOf(path));
  }

  folder(path: string): Folder | undefined {
    return this.db.query<Folder, [string]>("SELECT * FROM folders WHERE path = ?").get(path) ?? undefined;
  }

  folders(): Folder[] {
    return this.db.query<Folder, []>("SELECT * FROM folders").all();
  }

  setFolder({ path, skip, complete, usedAtMs, problem }: Folder): void {
    this.db.query("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?, ?)").run(path, skip, complete, usedAtMs, problem);
  }

  deleteFolder(path: string): void {
    this.db.query("DELETE FROM folders WHERE path = ?").run(path);
  }
}
