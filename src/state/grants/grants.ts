import { Failure } from "../../base/failure.ts";
import { type AllowlistEntry, type ApprovalsDocument, sectionOf, withAllowlist } from "../../policy/document.ts";
import { grantId, withGrants } from "../../policy/grants/grants.ts";
import { describeEntry, type Scope, type Width } from "../../policy/grants/widths.ts";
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
  /** Why it can never match. */
  problem?: string;
}

/** The document's own ids are long, and an entry may have none. */
function listed(agentId: string, { pattern, argPattern }: Pick<AllowlistEntry, "pattern" | "argPattern">): ListedGrant {
  const entry = { pattern, argPattern };
  return { id: grantId(agentId, entry), agentId, ...entry, ...describeEntry(entry), expiresAtMs: null };
}

type ProblemOf = (entry: AllowlistEntry) => string | undefined;

function lastingGrants({ agents }: ApprovalsDocument, problemOf?: ProblemOf): ListedGrant[] {
  return Object.entries(agents).flatMap(([agentId, { allowlist = [] }]) =>
    allowlist
      // This marker only tells the Gateway of another entry.
      .filter(({ pattern }) => !pattern.startsWith("=node-command:"))
      .map((entry) => ({ ...listed(agentId, entry), problem: problemOf?.(entry) })),
  );
}

export async function listGrants({ approvals, timedGrants }: State, problemOf?: ProblemOf): Promise<ListedGrant[]> {
  const timed = timedGrants.live().map((grant) => ({ ...grant, problem: problemOf?.({ ...grant }) }));
  return [...lastingGrants((await approvals.read()).document, problemOf), ...timed];
}

export function addLastingGrant({ approvals }: State, agentId: string, width: Width): Promise<ListedGrant> {
  return approvals.update(({ document }, save) => {
    save(withGrants(document, agentId, [{ ...width }], Date.now()));
    return listed(agentId, width);
  });
}

export async function revokeGrant({ approvals, timedGrants }: State, id: string): Promise<ListedGrant> {
  const timed = timedGrants.live().find((grant) => grant.id === id);
  if (timed) {
    await timedGrants.remove(id);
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
