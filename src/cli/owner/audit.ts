import { mkdirSync } from "node:fs";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { AuditReader, isOpen } from "../../state/audit/reader.ts";
import type { AuditRecord } from "../../state/audit/record.ts";
import { wasConfined } from "../../state/audit/table.ts";
import { HostDatabase } from "../../state/host-database.ts";
import { command, option, toggle } from "../grammar/command.ts";
import { parseDuration } from "../grammar/duration.ts";
import { isTerminal, jsonLine, warn } from "../output.ts";

const WIDTHS = [19, 10, 5, 9, 8];

function localTime(atMs: number): string {
  const shifted = new Date(atMs - new Date(atMs).getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace("T", " ");
}

function endOf(record: AuditRecord): string | undefined {
  const { outcome, exitCode, durationMs } = record;
  if (isOpen(record)) return "no end recorded";
  return outcome && `${outcome === "exited" ? `exit ${exitCode}` : outcome} after ${durationMs} ms`;
}

/** The command comes last, so that an agent's text cannot pass for a field of ours. */
function textOf(record: AuditRecord, terminal: boolean): string {
  const { atMs, kind, verdict, origin, agent, command, cwd, peer, reason, before, after } = record;
  const shown = (text: string | undefined): string => escapeForDisplay(text ?? "-");
  const head = [localTime(atMs), kind, verdict, origin, agent].map(shown);
  const change = [before && `was ${before}`, after && `now ${after}`].filter(Boolean).join(", ");
  const why = [reason, change].filter(Boolean).join(": ") || undefined;
  if (!terminal) return [...head, ...[peer, cwd, endOf(record), why, command].map(shown)].join("\t");
  const details = [endOf(record), why, cwd && `in ${cwd}`, peer && `from ${peer}`].filter(Boolean).map(shown);
  const line = [...head.map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0)), shown(command)].join("  ");
  return details.length > 0 ? `${line}\n    ${details.join(" | ")}` : line;
}

function jsonOf(record: AuditRecord): string {
  const { atMs, ...rest } = record;
  return jsonLine({
    ...rest,
    confined: wasConfined(record),
    time: new Date(atMs).toISOString(),
    ...(isOpen(record) && { outcome: "no end recorded" }),
  });
}

/** Waits for the reader, so that a long listing never piles up in memory. */
async function print(text: string): Promise<void> {
  await Bun.write(Bun.stdout, text);
}

export default command({
  description: "Show what ran, what was refused and what changed. Works with the app stopped",
  examples: ["audit --since 1h", "audit --denied --agent main", "audit --since 1m --follow --json"],
  args: {
    since: option("duration", "Only the last 30s, 10m, 1h, 2d..."),
    agent: option("id", "Only this agent's"),
    denied: toggle("Only what was refused or denied"),
    follow: toggle("Keep printing. With --json, one object a line"),
  },
  async run({ args, profile, json }) {
    const sinceMs = args.since === undefined ? undefined : Date.now() - parseDuration(args.since, "--since");
    const agent = args.agent?.trim().toLowerCase();
    if (agent === "") throw new Failure("usage", "--agent needs an agent's id, such as main.");
    const database = new HostDatabase(profile);
    const reader = new AuditReader(database, { sinceMs, agent, denied: args.denied });
    const terminal = isTerminal(1);
    const array = json && !args.follow;
    let count = 0;
    const format = (record: AuditRecord): string => {
      const first = count++ === 0;
      if (array) return (first ? "[" : ",") + jsonOf(record);
      return `${json ? jsonOf(record) : textOf(record, terminal)}\n`;
    };
    if (args.follow) mkdirSync(profile.hostDir, { recursive: true, mode: 0o700 });
    try {
      for await (const page of args.follow ? reader.follow(profile.hostDir) : reader.pages()) {
        if (page.length > 0) await print(page.map(format).join(""));
      }
      if (array) await print(count === 0 ? "[]\n" : "]\n");
      else if (count === 0 && terminal) warn("No records match.");
    } catch (error) {
      // A reader such as `head` has seen enough.
      if (codeOf(error) !== "EPIPE") throw error;
    } finally {
      database.close();
    }
  },
});
