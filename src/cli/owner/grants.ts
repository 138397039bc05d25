import { messageOf } from "../../base/failure.ts";
import { viewGrants, viewPolicy } from "../../diagnose/policy.ts";
import { Judge } from "../../exec/judge.ts";
import { offerFor } from "../../exec/offer-for.ts";
import { SCOPES } from "../../policy/grants/widths.ts";
import { NOT_AGENTS } from "../../policy/request.ts";
import { addGrants, describeGrant, listGrants, revokeGrant } from "../../state/grants/grants.ts";
import { State } from "../../state/state.ts";
import { cwdFlag, usageError } from "../grammar/arguments.ts";
import { command, type Group, option, RUN_FLAGS } from "../grammar/command.ts";
import { formatDuration, parseDuration } from "../grammar/duration.ts";
import { printList, printResult, warn } from "../output.ts";

const list = command({
  description: "Show what each agent may run unasked, and for how long",
  examples: ["grants list", "grants list --json"],
  async run({ profile, env, json }) {
    const grants = await viewGrants({ profile, env }).catch(async (error: unknown) => {
      // Broken settings or a stuck app must not hide what there is to revoke.
      using state = new State(profile, env);
      const unchecked = await listGrants(state);
      warn(`Cannot tell which of these can match. ${messageOf(error)}`);
      return unchecked;
    });
    const rows = grants.map(({ id, agentId, scope, expiresAtMs, allows, problem }) => {
      if (problem) return [id, agentId, scope, "never matches", `${allows} (${problem})`];
      const lasts = expiresAtMs === null ? "always" : formatDuration(expiresAtMs - Date.now());
      return [id, agentId, scope, lasts, allows];
    });
    printList({ json, env }, grants, ["ID", "AGENT", "SCOPE", "LASTS", "ALLOWS"], rows, "There are no grants.");
  },
});

const add = command({
  description: "Let an agent run a command, or more of its kind, unasked. Runs nothing",
  examples: ["grants add --scope subcommand --for 1h -- git log", "grants add --cwd ~/project -- make test"],
  rest: "the command",
  args: {
    ...RUN_FLAGS,
    scope: { type: "enum", options: [...SCOPES], description: "How much it allows (exact)" },
    for: option("duration", "For 30s, 10m, 1h, 2d... (until it is revoked)"),
  },
  ownerOnly: true,
  async run({ args, rest, profile, env, json }) {
    if (!rest[0]?.trim()) throw usageError('Put the command after "--".');
    const agentId = args.agent?.trim() ?? "";
    if (!agentId || agentId === "*" || NOT_AGENTS.includes(agentId))
      throw usageError(`--agent takes an agent's id, such as main, not "${args.agent}".`);
    const durationMs = args.for === undefined ? undefined : parseDuration(args.for, "--for");
    const run = { command: rest, cwd: cwdFlag(args.cwd) };
    // A running app looks programs up in its own PATH.
    const { path: PATH } = await viewPolicy({ profile, env }, agentId);
    using state = new State(profile, { ...env, PATH });
    const { widths } = await offerFor(new Judge(state), run, agentId, args.scope ?? "exact");
    const grants = await addGrants(state, agentId, widths, durationMs, { origin: "cli" });
    for (const grant of grants)
      state.audit.record({
        kind: "grant",
        origin: "cli",
        agent: agentId,
        ...run,
        verdict: "allow",
        reason: describeGrant(grant),
      });
    const lasts = durationMs ? `for ${formatDuration(durationMs)}` : "until revoked";
    const rows = grants.map(({ id, allows }) => [`Grant ${id} for ${agentId}, ${lasts}: ${allows}.`]);
    printResult({ json, env }, { ...grants[0], ...(grants.length > 1 && { others: grants.slice(1) }) }, rows);
  },
});

const revoke = command({
  description: "Take a grant back, at once",
  examples: ["grants revoke 3fa85f64"],
  args: { id: { type: "positional", required: true, description: "An id from grants list" } },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    using state = new State(profile, env);
    const grant = await revokeGrant(state, args.id.trim().toLowerCase());
    state.audit.record({ kind: "revocation", origin: "cli", agent: grant.agentId, reason: describeGrant(grant) });
    printResult({ json, env }, grant, [[`Revoked for ${grant.agentId}: ${grant.allows}.`]]);
  },
});

export default {
  description: "Show, add and revoke grants. The app need not run",
  commands: { list, add, revoke },
  fallback: "list",
} satisfies Group;
