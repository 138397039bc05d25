import { callApp } from "../../api/operation-client.ts";
import type { RequestOf } from "../../api/operations.ts";
import { commandLines, MAX_NOTE_LENGTH, OPEN_ENDED, sandboxNote, whyItAsks } from "../../app/prompts/prompt-text.ts";
import { codeOf, messageOf } from "../../base/failure.ts";
import { SCOPES } from "../../policy/grants/widths.ts";
import { type Context, command, type Group, option } from "../grammar/command.ts";
import { formatDuration, parseDuration } from "../grammar/duration.ts";
import { isTerminal, jsonLine, printList, printResult, warn } from "../output.ts";
import { stopSignal } from "../signals.ts";

const ID = { type: "positional", required: true, description: "An id from approvals pending" } as const;

const OUTCOMES = { "allow-once": "Allowed once.", "allow-always": "Always allowed.", deny: "Denied." };

const MISSED = "Its prompt was missed. The agent still waits.";

/** The app may wait for Touch ID. */
const ANSWER_TIMEOUT_MS = 120_000;

type Answer = Omit<RequestOf<"approvals.answer">, "id">;

async function send(context: Omit<Context, "args">, id: string, answer: Answer): Promise<void> {
  const result = await callApp(
    context,
    "approvals.answer",
    { id: id.trim().toLowerCase(), ...answer },
    { timeoutMs: ANSWER_TIMEOUT_MS },
  );
  const { grant, folder } = result;
  const durationMs = answer.grant?.durationMs;
  const lifetime = durationMs ? `for ${formatDuration(durationMs)}` : "until revoked";
  const plain =
    folder === undefined
      ? OUTCOMES[result.decision]
      : `${folder} ${result.decision === "deny" ? "stays read-only" : "may be changed from now on"}.`;
  const text = grant ? `Allowed ${lifetime}, as grant ${grant.id}: ${grant.allows}.` : plain;
  printResult(context, result, [[text]]);
}

const pending = command({
  description: "Show the requests that wait for an answer",
  examples: ["approvals pending", "approvals pending --json"],
  async run(context) {
    const waiting = await callApp(context, "approvals.pending", {});
    const rows = waiting.flatMap((request) => {
      const { id, agentId = "-", expiresAtMs, offers, cwd = "-", variables, command } = request;
      const scopes = offers.map(({ scope }) => scope).join(",") || "-";
      const left = formatDuration(expiresAtMs - Date.now());
      const cells = [id, agentId, left, scopes, cwd, variables.join(",") || "-"];
      // A script gets the whole command in its row.
      const [first = "", ...further] = isTerminal(1) ? commandLines(command) : [command];
      const why = whyItAsks(request);
      const notes = [
        why && `Why: ${why}`,
        request.agentSays && `The agent says: "${request.agentSays}"`,
        sandboxNote(request),
        request.openEnded && OPEN_ENDED,
        request.missed && MISSED,
      ];
      return [
        [...cells, first],
        ...further.map((line) => [...cells.map(() => ""), line]),
        ...notes.flatMap((note) => (note ? [["", note]] : [])),
      ];
    });
    const titles = ["ID", "AGENT", "LEFT", "SCOPES", "DIRECTORY", "SETS", "COMMAND"];
    printList(context, waiting, titles, rows, "No request is waiting.");
  },
});

const allow = command({
  description: "Let a request run, and with --scope or --for others like it",
  examples: ["approvals allow 3fa85f", "approvals allow 3fa85f --for 10m", "approvals allow 3fa85f --scope subcommand"],
  args: {
    id: ID,
    scope: { type: "enum", options: [...SCOPES], description: "How much to grant. With --for alone: exact" },
    for: option("10m", "How long the grant lasts. With --scope alone: always"),
  },
  run(context) {
    const { id, scope, for: typed } = context.args;
    const durationMs = typed === undefined ? undefined : parseDuration(typed, "--for");
    const grant = scope || durationMs ? { scope: scope ?? "exact", durationMs } : undefined;
    return send(context, id, { decision: "allow-once", grant });
  },
});

const deny = command({
  description: "Refuse a request",
  examples: ["approvals deny 3fa85f", 'approvals deny 3fa85f --note "Use the staging database"'],
  args: { id: ID, note: option("TEXT", `Tell the agent why, in at most ${MAX_NOTE_LENGTH} characters`) },
  run: (context) => send(context, context.args.id, { decision: "deny", note: context.args.note?.trim() || undefined }),
});

const watch = command({
  description: "Answer requests as they come. With --json, print the list at each change instead",
  examples: ["approvals watch"],
  async run(context) {
    const signal = stopSignal();
    const onItem = (waiting: unknown): void => console.log(jsonLine(waiting));
    const sendIfWaiting = (id: string, answer: Answer): Promise<unknown> =>
      send(context, id, answer).catch((error: unknown) =>
        codeOf(error) === "not_found" ? warn(messageOf(error)) : Promise.reject(error),
      );
    try {
      if (context.json) await callApp(context, "approvals.watch", {}, { timeoutMs: Infinity, signal, onItem });
      else await (await import("../../app/prompts/terminal-watch.ts")).answerInTerminal(context, signal, sendIfWaiting);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  },
});

export default {
  description: "Answer requests from a terminal, when the setting approvals.terminal is on",
  commands: { pending, allow, deny, watch },
  fallback: "pending",
} satisfies Group;
