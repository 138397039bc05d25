import { messageOf } from "../../base/failure.ts";
import { viewGrants } from "../../diagnose/policy.ts";
import { describeGrant, listGrants, revokeGrant } from "../../state/grants/grants.ts";
import { State } from "../../state/state.ts";
import { command, type Group } from "../grammar/command.ts";
import { formatDuration } from "../grammar/duration.ts";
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
  description: "Show and revoke grants. The app need not run",
  commands: { list, revoke },
  fallback: "list",
} satisfies Group;
