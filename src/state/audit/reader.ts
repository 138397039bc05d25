import type { Database } from "bun:sqlite";
import { existsSync, watch } from "node:fs";
import type { HostDatabase } from "../host-database.ts";
import type { AuditRecord } from "./record.ts";

/** Each page is its own transaction, so a slow reader neither holds the log back nor fills memory. */
const PAGE_RECORDS = 500;

export interface AuditFilter {
  sinceMs?: number;
  agent?: string;
  session?: string;
  denied?: boolean;
  /** Looked for in the command, the directory, the reason and a change. It and the others are in lower case. */
  text?: string;
}

type Row = { [Key in Exclude<keyof AuditRecord, "confined">]-?: AuditRecord[Key] | null } & { confined: 1 | null };

function recordOf(row: Row): AuditRecord {
  const fields = { ...row, confined: row.kind === "run" ? row.confined === 1 : null };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)) as unknown as AuditRecord;
}

/** Whether it is the kind of record that gets an end, and has none. */
export function isOpen({ kind, outcome, verdict }: AuditRecord): boolean {
  const began = verdict === "allow" && ["run", "device", "file", "tool", "bridge"].includes(kind);
  return outcome === undefined && (began || kind === "wait");
}

/** Reads the records in the order of their writing. */
export class AuditReader {
  private last: AuditRecord | undefined;
  private readonly open = new Set<number>();

  constructor(
    private readonly database: HostDatabase,
    private readonly filter: AuditFilter,
  ) {}

  /** What is new since the last call: first the records that have ended meanwhile, then those not given yet. */
  *pages(): Generator<AuditRecord[]> {
    const ended = this.database.read((db) => this.ended(db)) ?? [];
    yield ended.filter((record) => this.wanted(record));
    for (;;) {
      const page = this.database.read((db) => this.nextPage(db)) ?? [];
      this.last = page.at(-1) ?? this.last;
      for (const record of page) if (isOpen(record)) this.open.add(record.id);
      yield page.filter((record) => this.wanted(record));
      if (page.length < PAGE_RECORDS) return;
    }
  }

  /** As `pages`, without end. It sleeps until the kernel reports a write. */
  async *follow(directory: string): AsyncGenerator<AuditRecord[]> {
    const log = `${this.database.path}-wal`;
    for (;;) {
      const { promise: written, resolve } = Promise.withResolvers<void>();
      using watchers = new DisposableStack();
      // Opening makes the log. macOS reports writes to an open file only to a watcher of the file itself.
      this.database.read(() => {});
      for (const path of [directory, log].filter(existsSync)) {
        const watcher = watch(path, () => resolve());
        watchers.defer(() => watcher.close());
      }
      // A write is reported before it is committed. Taking the lock waits for that, and writes nothing.
      if (existsSync(this.database.path)) await this.database.write(() => {});
      yield* this.pages();
      await written;
    }
  }

  private wanted(record: AuditRecord): boolean {
    const { sinceMs = 0, agent, session, denied, text } = this.filter;
    const { command, cwd, reason, before, after } = record;
    return (
      record.atMs >= sinceMs &&
      (!agent || record.agent?.toLowerCase() === agent) &&
      (!session || record.session?.toLowerCase() === session) &&
      (!denied || record.verdict === "deny") &&
      (!text || [command, cwd, reason, before, after].some((field) => field?.toLowerCase().includes(text)))
    );
  }

  private ended(db: Database): AuditRecord[] {
    const byId = db.query<Row, [number]>("SELECT * FROM audit WHERE id = ?");
    if (this.last && byId.get(this.last.id)?.atMs !== this.last.atMs) {
      // The file was replaced, or our last record was pruned: all that it holds is new.
      this.last = undefined;
      this.open.clear();
    }
    return [...this.open].flatMap((id) => {
      const row = byId.get(id);
      if (row?.outcome === null) return [];
      this.open.delete(id);
      return row ? [recordOf(row)] : [];
    });
  }

  private nextPage(db: Database): AuditRecord[] {
    const from = this.last ? this.last.id + 1 : this.firstId(db);
    if (from === null) return [];
    const page = db.query<Row, [number]>(`SELECT * FROM audit WHERE id >= ? ORDER BY id LIMIT ${PAGE_RECORDS}`);
    return page.all(from).map(recordOf);
  }

  /** By the index, since a clock that was set back leaves the times out of order. */
  private firstId(db: Database): number | null {
    if (this.filter.sinceMs === undefined) return 0;
    const first = "SELECT min(+id) AS id FROM audit INDEXED BY audit_by_time WHERE atMs >= ?";
    return db.query<{ id: number | null }, [number]>(first).get(this.filter.sinceMs)?.id ?? null;
  }
}
