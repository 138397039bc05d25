import { Failure } from "../../base/failure.ts";
import { type AllowlistEntry, type ApprovalsDocument, sectionOf, withAllowlist } from "../../policy/document.ts";
import { withGrants } from "../../policy/grants/grants.ts";
import { type Granted, grantedBy, grantId, idWithName, idWithoutName } from "../../policy/grants/identity.ts";
import { describeEntry, type Scope, type Width } from "../../policy/grants/widths.ts";
import type { Source } from "../audit/record.ts";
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
function listed(agentId: string, granted: Granted): ListedGrant {
  const { pattern, argPattern } = granted;
  return { id: grantId(agentId, granted), agentId, pattern, argPattern, ...describeEntry(granted), expiresAtMs: null };
}

type ProblemOf = (entry: AllowlistEntry) => string | undefined;

function lastingGrants({ agents }: ApprovalsDocument, problemOf?: ProblemOf): ListedGrant[] {
  return Object.entries(agents).flatMap(([agentId, { allowlist = [] }]) =>
    allowlist
      // This marker only tells the Gateway of another entry.
      .filter(({ pattern }) => !pattern.startsWith("=node-command:"))
      .map((entry) => ({ ...listed(agentId, grantedBy(entry)), problem: problemOf?.(entry) })),
  );
}

export async function listGrants({ approvals, timedGrants }: State, problemOf?: ProblemOf): Promise<ListedGrant[]> {
  const timed = timedGrants
    .live()
    .map((grant) => ({ ...grant, id: idWithoutName(grant.id), problem: problemOf?.({ ...grant }) }));
  return [...lastingGrants((await approvals.read()).document, problemOf), ...timed];
}

/** Without a duration the grants last until they are revoked. */
export async function addGrants(
  state: State,
  agentId: string,
  widths: readonly Width[],
  durationMs?: number,
  by?: Source,
): Promise<ListedGrant[]> {
  if (!durationMs) {
    await state.approvals.update(
      ({ document }, save) => save(withGrants(document, agentId, widths, Date.now())),
      undefined,
      by,
    );
    return widths.map((width) => ({ ...listed(agentId, width), scope: width.scope }));
  }
  const added: ListedGrant[] = [];
  for (const { name, ...width } of widths) {
    const id = crypto.randomUUID().slice(0, 8);
    const { allows } = describeEntry({ ...width, name });
    added.push({
      ...(await state.timedGrants.add({ ...width, id: idWithName(id, name), agentId, allows }, durationMs)),
      id,
    });
  }
  return added;
}

export async function revokeGrant({ approvals, timedGrants }: State, id: string): Promise<ListedGrant> {
  const timed = timedGrants.live().find((grant) => idWithoutName(grant.id) === id);
  if (timed) {
    await timedGrants.remove(timed.id);
    return { ...timed, id };
  }
  const lasting = lastingGrants((await approvals.read()).document).find((grant) => grant.id === id);
  if (!lasting) throw new Failure("not_found", `No grant has the id "${id}". See "openclaw-mac grants list".`);
  const { agentId } = lasting;
  await approvals.update(
    ({ document }, save) => {
      const kept = sectionOf(document, agentId)?.allowlist?.filter(
        (entry) => grantId(agentId, grantedBy(entry)) !== id,
      );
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
