import type { Database } from "bun:sqlite";
import { commandText } from "../../shell/command.ts";
import { maskBluntly, maskShellText, maskWords } from "../../shell/mask.ts";
import type { AuditEvent } from "./record.ts";

export const MAX_RECORDS = 100_000;
const MAX_AGE_MS = 90 * 86_400_000;
const MAX_LONG_TEXT = 4000;
const MAX_SHORT_TEXT = 500;

const INSERT = `INSERT INTO audit (atMs, kind, origin, peer, agent, command, cwd, verdict, reason, before, after)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

function clipped(text: string | undefined, limit: number, mask = (kept: string): string => kept): string | null {
  if (text === undefined) return null;
  const masked = mask(text.slice(0, limit));
  const cut = text.length > limit || masked.length > limit;
  return (cut ? `${masked.slice(0, limit)}... (truncated)` : masked).toWellFormed();
}

/** Only what will be kept is parsed, so a huge command costs no more than a long one. */
function commandColumn(command: AuditEvent["command"]): string | null {
  if (typeof command !== "object") return clipped(command, MAX_LONG_TEXT, maskShellText);
  const words: string[] = [];
  let room = MAX_LONG_TEXT;
  for (const word of command) {
    if (room > 0) words.push(word.slice(0, room));
    room -= word.length + 1;
  }
  const text = commandText(maskWords(words));
  return clipped(room < -1 ? `${text}... (truncated)` : text, MAX_LONG_TEXT);
}

/** Gives the record's id. */
export function insertRecord(db: Database, event: AuditEvent, atMs: number): number {
  const { lastInsertRowid } = db
    .query(INSERT)
    .run(
      atMs,
      event.kind,
      event.origin,
      clipped(event.peer, MAX_SHORT_TEXT),
      clipped(event.agent, MAX_SHORT_TEXT),
      commandColumn(event.command),
      clipped(event.cwd, MAX_SHORT_TEXT),
      event.verdict ?? null,
      clipped(event.reason, MAX_SHORT_TEXT, maskBluntly),
      clipped(event.before, MAX_LONG_TEXT),
      clipped(event.after, MAX_LONG_TEXT),
    );
  return Number(lastInsertRowid);
}

/** The newest record always stays, so that no id is used twice. */
export function prune(db: Database, newestId: number, nowMs: number): void {
  db.query("DELETE FROM audit WHERE id <= ?").run(newestId - MAX_RECORDS);
  db.query("DELETE FROM audit INDEXED BY audit_by_time WHERE atMs < ?").run(nowMs - MAX_AGE_MS);
}
