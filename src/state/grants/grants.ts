import { Failure } from "../../base/failure.ts";
import { type AllowlistEntry, type ApprovalsDocument, sectionOf } from "../../policy/document.ts";
import { describeEntry, grantId, type Scope, type Width } from "../../policy/grants/widths.ts";
import type { State } from "../state.ts";

/** Something that an agent may run unasked: an entry of the approvals document, or a timed grant. */
export interface ListedGrant {
  id: string;
  agentId: string;
  scope: Scope | "custom";
  pattern: string;
  argPattern?: string;
  allows: string;
  /** Null for one that lasts. */
  expiresAtMs: number | null;
}

/** The document's own ids are long, and an entry may have none. */
function listed(agentId: string, { pattern, argPattern }: Pick<AllowlistEntry, "pattern" | "argPattern">): ListedGrant {
  const entry = { pattern, argPattern };
  return { id: grantId(agentId, entry), agentId, ...entry, ...describeEntry(entry), expiresAtMs: null };
}

function lastingGrants({ agents }: ApprovalsDocument): ListedGrant[] {
  return Object.entries(agents).flatMap(([agentId, { allowlist = [] }]) =>
    // This marker only tells the Gateway of another entry.
    allowlist.filter(({ pattern }) => !pattern.startsWith("=node-command:")).map((entry) => listed(agentId, entry)),
  );
}

function withAllowlist(document: ApprovalsDocument, agentId: string, allowlist: AllowlistEntry[]): ApprovalsDocument {
  return { ...document, agents: { ...document.agents, [agentId]: { ...sectionOf(document, agentId), allowlist } } };
}

export async function listGrants({ approvals, timedGrants }: State): Promise<ListedGrant[]> {
  return [...lastingGrants((await approvals.read()).document), ...timedGrants.live()];
}

export function addLastingGrant({ approvals }: State, agentId: string, width: Width): Promise<ListedGrant> {
  const { scope, pattern, argPattern } = width;
  const grant = listed(agentId, width);
  // Upstream ignores an "allow-always" entry that is not exact, so a wider one is stored as if written by hand.
  const entry = { id: grant.id, pattern, argPattern, ...(scope === "exact" && { source: "allow-always" }) };
  return approvals.update(({ document }, save) => {
    const existing = sectionOf(document, agentId)?.allowlist ?? [];
    if (!existing.some(({ id }) => id === grant.id)) save(withAllowlist(document, agentId, [...existing, entry]));
    return grant;
  });
}

export async function revokeGrant({ approvals, timedGrants }: State, id: string): Promise<ListedGrant> {
  const timed = timedGrants.live().find((grant) => grant.id === id);
  if (timed) {
    timedGrants.remove(id);
    return timed;
  }
  const lasting = lastingGrants((await approvals.read()).document).find((grant) => grant.id === id);
  if (!lasting) throw new Failure("not_found", `No grant has the id "${id}". See "openclaw-mac grants list".`);
  const { agentId } = lasting;
  await approvals.update(
    ({ document }, save) => {
      const kept = sectionOf(document, agentId)?.allowlist?.filter((entry) => grantId(agentId, entry) !== id);
      if (kept) save(withAllowlist(document, agentId, kept));
    },
    undefined,
    { origin: "cli" },
  );
  return lasting;
}

export function describeGrant({ id, allows, expiresAtMs }: Pick<ListedGrant, "id" | "allows" | "expiresAtMs">): string {
  return `grant ${id}, ${expiresAtMs === null ? "until revoked" : `until ${new Date(expiresAtMs).toISOString()}`}: ${allows}`;
}
