import type { Database } from "bun:sqlite";
import { maskSecrets } from "../../base/secrets.ts";
import { maskBluntly, maskedStart, maskedText, maskProse, maskShellText } from "../../shell/mask.ts";
import type { AuditEvent } from "./record.ts";

/** The first of a confined run's reasons, for a person who reads them. */
export const CONFINED = "confined";
export const MAX_RECORDS = 100_000;
const MAX_AGE_MS = 90 * 86_400_000;
const MAX_LONG_TEXT = 4000;
const MAX_SHORT_TEXT = 500;

const INSERT = `INSERT INTO audit (atMs, kind, origin, peer, agent, command, cwd, verdict, reason, before, after, session, confined)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

function column(text: string | undefined, limit: number, mask: (text: string) => string = maskSecrets): string | null {
  return text === undefined ? null : maskedStart(text, limit, mask);
}

/** Gives the record's id. */
export function insertRecord(db: Database, event: AuditEvent, atMs: number): number {
  const { lastInsertRowid } = db
    .query(INSERT)
    .run(
      atMs,
      event.kind,
      event.origin,
      column(event.peer, MAX_SHORT_TEXT),
      column(event.agent, MAX_SHORT_TEXT),
      typeof event.command === "object"
        ? maskedText(event.command, MAX_LONG_TEXT)
        : column(event.command, MAX_LONG_TEXT, maskShellText),
      column(event.cwd, MAX_SHORT_TEXT),
      event.verdict ?? null,
      column(event.reason, MAX_SHORT_TEXT, maskBluntly),
      column(event.before, MAX_LONG_TEXT, maskProse),
      column(event.after, MAX_LONG_TEXT, maskProse),
      column(event.session, MAX_SHORT_TEXT),
      event.confined ? 1 : null,
    );
  return Number(lastInsertRowid);
}

/** The newest record always stays, so that no id is used twice. */
export function prune(db: Database, newestId: number, nowMs: number): void {
  db.query("DELETE FROM audit WHERE id <= ?").run(newestId - MAX_RECORDS);
  db.query("DELETE FROM audit INDEXED BY audit_by_time WHERE atMs < ?").run(nowMs - MAX_AGE_MS);
}
