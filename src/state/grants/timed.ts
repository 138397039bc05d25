import { uptime } from "node:os";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { TimedEntry } from "../../policy/document.ts";
import type { Scope, Width } from "../../policy/grants/widths.ts";
import type { HostDatabase } from "../host-database.ts";

export interface TimedGrant extends Width {
  id: string;
  agentId: string;
  allows: string;
  expiresAtMs: number;
}

interface Row {
  id: string;
  agentId: string;
  scope: Scope;
  pattern: string;
  argPattern: string | null;
  allows: string;
  grantedAtMs: number;
  grantedAtUptimeMs: number;
  durationMs: number;
}

export interface Clocks {
  wallMs: number;
  /** Since the machine started. It cannot be set, and goes on during sleep. */
  uptimeMs: number;
}

function systemClocks(): Clocks {
  return { wallMs: Date.now(), uptimeMs: Math.round(uptime() * 1000) };
}

/** By whichever clock has run further, so that setting the time back extends nothing. */
function remainingMs({ grantedAtMs, grantedAtUptimeMs, durationMs }: Row, { wallMs, uptimeMs }: Clocks): number {
  // After a reboot, a date before the grant's own leaves no way to tell its age.
  if (wallMs < grantedAtMs) return 0;
  const sinceGrantOrBoot = uptimeMs >= grantedAtUptimeMs ? uptimeMs - grantedAtUptimeMs : uptimeMs;
  return durationMs - Math.max(wallMs - grantedAtMs, sinceGrantOrBoot);
}

/** The grants that end by themselves. Every use reads them afresh, since the app, the node host and the CLI share them. */
export class TimedGrants {
  constructor(
    private readonly database: HostDatabase,
    private readonly clocks = systemClocks,
  ) {}

  /** One that is found to have ended is deleted, so that no later change of the clock revives it. */
  live(): TimedGrant[] {
    const rows = this.database.read((db) => db.query<Row, []>("SELECT * FROM timed_grants ORDER BY rowid").all()) ?? [];
    const now = this.clocks();
    return rows.flatMap((row) => {
      const { id, agentId, scope, pattern, argPattern, allows } = row;
      const remaining = remainingMs(row, now);
      if (remaining > 0)
        return {
          id,
          agentId,
          scope,
          pattern,
          argPattern: argPattern ?? undefined,
          allows,
          expiresAtMs: now.wallMs + remaining,
        };
      this.remove(id).catch((error) => log.warn(`An ended grant is not deleted yet: ${messageOf(error)}`));
      return [];
    });
  }

  /** An agent's grants, to be matched like its allowlist. */
  entriesOf(agentId: string | undefined): TimedEntry[] {
    return this.live()
      .filter((grant) => grant.agentId === agentId)
      .map(({ id, pattern, argPattern, expiresAtMs }) => ({ id, pattern, argPattern, expiresAtMs }));
  }

  async add(grant: Omit<TimedGrant, "id" | "expiresAtMs"> & { id?: string }, durationMs: number): Promise<TimedGrant> {
    const { wallMs, uptimeMs } = this.clocks();
    const { id = crypto.randomUUID().slice(0, 8), agentId, scope, pattern, argPattern = null, allows } = grant;
    await this.database.write((db) =>
      db
        .query("INSERT INTO timed_grants VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .run(id, agentId, scope, pattern, argPattern, allows, wallMs, uptimeMs, durationMs),
    );
    return { ...grant, id, expiresAtMs: wallMs + durationMs };
  }

  async remove(id: string): Promise<void> {
    await this.database.write((db) => db.query("DELETE FROM timed_grants WHERE id = ?").run(id));
  }
}
