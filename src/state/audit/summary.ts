import type { AuditRecord } from "./record.ts";

const MAX_LISTED = 10;
const MAX_COMMAND_CHARS = 200;

/** The most frequent first. */
type Counts = { name: string; count: number }[];
type List = "kinds" | "agents" | "sessions" | "commands" | "refused";

export interface Summary extends Record<List, Counts> {
  records: number;
  /** The times of the earliest and the latest record. */
  from: string | null;
  to: string | null;
  /** One that failed has ended in any way but with status 0. */
  runs: { count: number; confined: number; failed: number; durationMs: number };
  denied: number;
}

class Tally {
  private readonly counts = new Map<string, number>();

  add(name: string | undefined): void {
    if (name !== undefined) this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  top(): Counts {
    const all = Array.from(this.counts, ([name, count]) => ({ name, count }));
    return all.sort((a, b) => b.count - a.count).slice(0, MAX_LISTED);
  }
}

export function summarize(pages: Iterable<readonly AuditRecord[]>): Summary {
  const [kinds, agents, sessions, commands, refused] = [
    new Tally(),
    new Tally(),
    new Tally(),
    new Tally(),
    new Tally(),
  ];
  const runs = { count: 0, confined: 0, failed: 0, durationMs: 0 };
  let [records, denied, fromMs, toMs] = [0, 0, Number.POSITIVE_INFINITY, 0];
  for (const page of pages) {
    for (const { atMs, kind, agent, session, verdict, confined, outcome, exitCode, durationMs, ...record } of page) {
      const command = record.command?.slice(0, MAX_COMMAND_CHARS).toWellFormed();
      records++;
      [fromMs, toMs] = [Math.min(fromMs, atMs), Math.max(toMs, atMs)];
      kinds.add(kind);
      agents.add(agent);
      sessions.add(session);
      if (verdict === "deny") denied++;
      // A "no" at a prompt would count the command twice.
      if (verdict === "deny" && kind !== "answer") refused.add(command);
      if (kind !== "run") continue;
      commands.add(command);
      runs.count++;
      runs.confined += Number(confined);
      runs.failed += Number(outcome !== undefined && exitCode !== 0);
      runs.durationMs += durationMs ?? 0;
    }
  }
  const timeOf = (ms: number): string | null => (records > 0 ? new Date(ms).toISOString() : null);
  const lists = { kinds: kinds.top(), agents: agents.top(), sessions: sessions.top() };
  return {
    records,
    from: timeOf(fromMs),
    to: timeOf(toMs),
    runs,
    denied,
    ...lists,
    commands: commands.top(),
    refused: refused.top(),
  };
}
