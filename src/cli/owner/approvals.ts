import { admin } from "../../api/admin.ts";
import { answeredSchema, pendingSchema } from "../../api/approvals-wire.ts";
import type { Answer } from "../../app/prompts/answer.ts";
import { SCOPES } from "../../policy/grants/widths.ts";
import { type Context, command, type Group } from "../grammar/command.ts";
import { formatDuration, parseDuration } from "../grammar/duration.ts";
import { header, jsonLine, printTable, warn } from "../output.ts";

const ID = { type: "positional", required: true, description: "An id from approvals pending" } as const;

const OUTCOMES = { "allow-once": "Allowed once.", "allow-always": "Always allowed.", deny: "Denied." };

async function send(context: Omit<Context, "args">, id: string, answer: Answer): Promise<undefined> {
  const request = { operation: "approvals.answer", id: id.trim().toLowerCase(), ...answer };
  const result = await admin(context, request, answeredSchema);
  const { grant } = result;
  const durationMs = answer.grant?.durationMs;
  const lifetime = durationMs ? `for ${formatDuration(durationMs)}` : "until revoked";
  if (context.json) console.log(jsonLine(result));
  else
    printTable([[grant ? `Allowed ${lifetime}, as grant ${grant.id}: ${grant.allows}.` : OUTCOMES[result.decision]]]);
}

const pending = command({
  description: "Show the requests that wait for an answer",
  examples: ["approvals pending", "approvals pending --json"],
  async run(context) {
    const waiting = await admin(context, { operation: "approvals.pending" }, pendingSchema);
    const rows = waiting.map(({ id, agentId = "-", expiresAtMs, offers, cwd = "-", variables, command }) => {
      const scopes = offers.map(({ scope }) => scope).join(",") || "-";
      return [id, agentId, formatDuration(expiresAtMs - Date.now()), scopes, cwd, variables.join(",") || "-", command];
    });
    if (context.json) console.log(jsonLine(waiting));
    else if (rows.length === 0) warn("No request is waiting.");
    else printTable([header("ID", "AGENT", "LEFT", "SCOPES", "DIRECTORY", "SETS", "COMMAND"), ...rows], context.env);
    return 0;
  },
});

const allow = command({
  description: "Let a request run, and with --scope or --for others like it",
  examples: ["approvals allow 3fa85f", "approvals allow 3fa85f --for 10m", "approvals allow 3fa85f --scope subcommand"],
  args: {
    id: ID,
    scope: { type: "enum", options: [...SCOPES], description: "How much to grant. With --for alone: exact" },
    for: { type: "string", valueHint: "10m", description: "How long the grant lasts. With --scope alone: always" },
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
  examples: ["approvals deny 3fa85f"],
  args: { id: ID },
  run: (context) => send(context, context.args.id, { decision: "deny" }),
});

const watch = command({
  description: "Answer requests as they come. With --json, print the list at each change instead",
  examples: ["approvals watch"],
  run: async (context) =>
    (await import("./approvals-watch.ts")).watchApprovals(context, (id, answer) => send(context, id, answer)),
});

export default {
  description: "Answer requests from a terminal, when the setting approvals.terminal is on",
  commands: { pending, allow, deny, watch },
  fallback: "pending",
} satisfies Group;
