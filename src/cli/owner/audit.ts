import { mkdirSync } from "node:fs";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { AuditReader, isOpen } from "../../state/audit/reader.ts";
import type { AuditRecord } from "../../state/audit/record.ts";
import { type Summary, summarize } from "../../state/audit/summary.ts";
import { HostDatabase } from "../../state/host-database.ts";
import { command, option, toggle } from "../grammar/command.ts";
import { formatDuration, parseDuration } from "../grammar/duration.ts";
import { isTerminal, jsonLine, printResult, type Row, warn } from "../output.ts";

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
  const { atMs, kind, verdict, origin, agent, session, command, cwd, peer, reason, before, after } = record;
  const shown = (text: string | undefined): string => escapeForDisplay(text ?? "-");
  const head = [localTime(atMs), kind, verdict, origin, agent].map(shown);
  const change = [before && `was ${before}`, after && `now ${after}`].filter(Boolean).join(", ");
  const why = [reason, change].filter(Boolean).join(": ") || undefined;
  if (!terminal) return [...head, ...[peer, cwd, endOf(record), why, command].map(shown)].join("\t");
  const details = [endOf(record), why, cwd && `in ${cwd}`, peer && `from ${peer}`, session && `session ${session}`]
    .filter(Boolean)
    .map(shown);
  const line = [...head.map((cell, column) => cell.padEnd(WIDTHS[column] ?? 0)), shown(command)].join("  ");
  return details.length > 0 ? `${line}\n    ${details.join(" | ")}` : line;
}

function jsonOf(record: AuditRecord): string {
  const { atMs, ...rest } = record;
  return jsonLine({
    ...rest,
    time: new Date(atMs).toISOString(),
    ...(isOpen(record) && { outcome: "no end recorded" }),
  });
}

function summaryRows({ records, from, to, runs, denied, ...lists }: Summary): Row[] {
  if (!from || !to) return [["Records", "0"]];
  const titles = { kinds: "Kind", agents: "Agent", sessions: "Session", commands: "Ran", refused: "Refused" };
  return [
    ["Records", String(records), `${localTime(Date.parse(from))} to ${localTime(Date.parse(to))}`],
    [
      "Runs",
      String(runs.count),
      `${runs.confined} confined, ${runs.failed} failed, ${formatDuration(runs.durationMs)} in all`,
    ],
    ["Denied", String(denied)],
    ...(Object.keys(titles) as (keyof typeof titles)[]).flatMap((list) =>
      lists[list].map(({ name, count }) => [titles[list], String(count), name]),
    ),
  ];
}

function needed(value: string | undefined, problem: string): string | undefined {
  if (value === "") throw new Failure("usage", problem);
  return value?.toLowerCase();
}

/** Waits for the reader, so that a long listing never piles up in memory. */
async function print(text: string): Promise<void> {
  await Bun.write(Bun.stdout, text);
}

export default command({
  description: "Show what ran, what was refused and what changed. Works with the app stopped",
  examples: [
    "audit --since 1h",
    "audit --since 1d --summary",
    "audit --denied --agent main",
    "audit --grep 'git push'",
    "audit --since 1m --follow --json",
  ],
  args: {
    since: option("duration", "Only the last 30s, 10m, 1h, 2d..."),
    agent: option("id", "Only this agent's"),
    session: option("key", "Only this session's"),
    grep: option("text", "Only those with this text in the command, directory, reason or change"),
    summary: toggle("Count the records, and list none"),
    denied: toggle("Only what was refused or denied"),
    follow: toggle("Keep printing. With --json, one object a line"),
  },
  async run({ args, profile, env, json }) {
    const sinceMs = args.since === undefined ? undefined : Date.now() - parseDuration(args.since, "--since");
    const agent = needed(args.agent?.trim(), "--agent needs an agent's id, such as main.");
    const session = needed(args.session?.trim(), '--session needs a key, as "audit --summary" lists them.');
    const text = needed(args.grep, "--grep needs a text to look for.");
    if (args.summary && args.follow) throw new Failure("usage", "--summary and --follow cannot go together.");
    const database = new HostDatabase(profile);
    const reader = new AuditReader(database, { sinceMs, agent, session, text, denied: args.denied });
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
      if (args.summary) {
        const summary = summarize(reader.pages());
        return printResult({ json, env }, summary, summaryRows(summary));
      }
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
