import { refuseDescendant } from "../../process/ancestry.ts";
import { describeGrant, listGrants, revokeGrant } from "../../state/grants/grants.ts";
import { State } from "../../state/state.ts";
import { command, type Group } from "../grammar/command.ts";
import { formatDuration } from "../grammar/duration.ts";
import { header, jsonLine, printTable, warn } from "../output.ts";

const list = command({
  description: "Show what each agent may run unasked, and for how long",
  examples: ["grants list", "grants list --json"],
  async run({ profile, env, json }) {
    using state = new State(profile, env);
    const grants = await listGrants(state);
    const rows = grants.map(({ id, agentId, scope, expiresAtMs, allows }) => {
      const lasts = expiresAtMs === null ? "always" : formatDuration(expiresAtMs - Date.now());
      return [id, agentId, scope, lasts, allows];
    });
    if (json) console.log(jsonLine(grants));
    else if (rows.length === 0) warn("There are no grants.");
    else printTable([header("ID", "AGENT", "SCOPE", "LASTS", "ALLOWS"), ...rows], env);
    return 0;
  },
});

const revoke = command({
  description: "Take a grant back, at once",
  examples: ["grants revoke 3fa85f64"],
  args: { id: { type: "positional", required: true, description: "An id from grants list" } },
  async run({ args, profile, env, json }) {
    await refuseDescendant(process.pid);
    using state = new State(profile, env);
    const grant = await revokeGrant(state, args.id.trim().toLowerCase());
    state.audit.record({ kind: "revocation", origin: "cli", agent: grant.agentId, reason: describeGrant(grant) });
    if (json) console.log(jsonLine(grant));
    else printTable([[`Revoked for ${grant.agentId}: ${grant.allows}.`]]);
    return 0;
  },
});

export default {
  description: "Show and revoke grants. The app need not run",
  commands: { list, revoke },
  fallback: "list",
} satisfies Group;
