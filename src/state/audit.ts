import type { Database } from "bun:sqlite";
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { AuditEnd, AuditEvent } from "./audit-record.ts";
import type { HostDatabase } from "./host-database.ts";

const INSERT = `INSERT INTO audit (atMs, kind, origin, peer, agent, command, cwd, verdict, reason, before, after)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
const END = "UPDATE audit SET outcome = ?, exitCode = ?, durationMs = ? WHERE id = ? AND atMs = ?";

/** The local record of what was asked, decided and done. */
export class Audit {
  constructor(private readonly database: HostDatabase) {}

  /** For what has happened already. A failure is logged, and never thrown. */
  record(event: AuditEvent): void {
    try {
      this.write((db) => insert(db, event, Date.now()));
    } catch (error) {
      log.error(`A ${event.kind} was not recorded: ${messageOf(error)}`);
    }
  }

  /** For what must not happen unrecorded: throws "store_unavailable". Gives the function that records its end. */
  begin(event: AuditEvent): (end: AuditEnd) => void {
    const atMs = Date.now();
    const id = this.write((db) => insert(db, event, atMs));
    const started = performance.now();
    return ({ outcome, exitCode = null }) => {
      const durationMs = Math.round(performance.now() - started);
      try {
        this.write((db) => db.query(END).run(outcome, exitCode, durationMs, id, atMs));
      } catch (error) {
        log.error(`An end was not recorded: ${messageOf(error)}`);
      }
    };
  }

  private write<T>(work: (db: Database) => T): T {
    return this.database.write(work, "NORMAL");
  }
}

function insert(db: Database, event: AuditEvent, atMs: number): number {
  const { kind, origin, peer, agent, command, cwd, verdict, reason, before, after } = event;
  const texts = [kind, origin, peer, agent, command, cwd, verdict, reason, before, after].map((text) => text ?? null);
  return Number(db.query(INSERT).run(atMs, ...texts).lastInsertRowid);
}
