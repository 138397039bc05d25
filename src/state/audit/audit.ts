import type { Database } from "bun:sqlite";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Refusal } from "../../policy/refusal.ts";
import type { HostDatabase } from "../host-database.ts";
import type { AuditEnd, AuditEvent } from "./record.ts";
import { insertRecord, prune } from "./table.ts";

const PRUNE_EVERY_RECORDS = 100;
const PRUNE_EVERY_MS = 3_600_000;
const END = `UPDATE audit SET outcome = ?, exitCode = ?, durationMs = ?, verdict = coalesce(?, verdict)
  WHERE id = ? AND atMs = ?`;

type EndRow = [outcome: string, exitCode: number | null, ms: number, verdict: "deny" | null, id: number, atMs: number];

/** The local record of what was asked, decided and done. */
export class Audit {
  private ends: EndRow[] = [];
  private prunedAtMs = 0;

  constructor(private readonly database: HostDatabase) {}

  /** For what has happened already. A failure is logged, and never thrown. */
  record(event: AuditEvent): void {
    this.insert(event, Date.now()).catch((error) => log.error(`Not recorded (${event.kind}): ${messageOf(error)}`));
  }

  refused(event: Omit<AuditEvent, "kind">, error: unknown): void {
    const reason = error instanceof Refusal ? `${error.code}: ${error.detail ?? error.message}` : messageOf(error);
    this.record({ ...event, kind: "refusal", verdict: "deny", reason });
  }

  /** For what must not happen unrecorded: fails with "store_unavailable". Gives the function that records its end. */
  async begin(event: AuditEvent): Promise<(end: AuditEnd) => void> {
    const atMs = Date.now();
    const id = await this.insert(event, atMs);
    const started = performance.now();
    return ({ outcome, exitCode = null, refused }) => {
      this.ends.push([outcome, exitCode, Math.round(performance.now() - started), refused ? "deny" : null, id, atMs]);
      // The caller's reply goes first.
      setImmediate(() => this.flush());
    };
  }

  /** Writes the ends that wait. Those that cannot be written now go with the next one. */
  flush(): void {
    const ends = this.ends.splice(0);
    if (ends.length === 0) return;
    const written = this.database.write((db) => {
      for (const end of ends) db.query(END).run(...end);
    }, "NORMAL");
    written.catch((error) => {
      this.ends.push(...ends);
      log.error(`An end is not recorded yet: ${messageOf(error)}`);
    });
  }

  private insert(event: AuditEvent, atMs: number): Promise<number> {
    return this.database.write((db: Database) => {
      const id = insertRecord(db, event, atMs);
      if (id % PRUNE_EVERY_RECORDS === 0 || atMs - this.prunedAtMs > PRUNE_EVERY_MS) {
        prune(db, id, atMs);
        this.prunedAtMs = atMs;
      }
      return id;
    }, "NORMAL");
  }
}
