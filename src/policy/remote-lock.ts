import { type AllowlistEntry, type ApprovalsDocument, ASK_LEVELS, SECURITY_LEVELS, sectionOf } from "./document.ts";
import { documentPolicy } from "./effective.ts";
import { changedUnknownKey } from "./unknown-keys.ts";

/** Strictest first. */
const LEVELS = {
  security: SECURITY_LEVELS,
  ask: ASK_LEVELS,
  askFallback: SECURITY_LEVELS,
  autoAllowSkills: [false, true],
} as const;

/** Any edit makes an entry a new one: an added argPattern opens a shell, and `source` decides whether a grant counts. */
function keyOf({ pattern, argPattern, source }: AllowlistEntry): string {
  return JSON.stringify([pattern, argPattern || null, source]);
}

function toolsOf(document: ApprovalsDocument, agentId: string): string[] {
  return (sectionOf(document, agentId)?.mcpTools ?? []).map(({ server, tool }) => JSON.stringify([server, tool]));
}

/**
 * The first way in which `next` allows more than `current`, if there is one.
 * openclaw.json is left out: it may hide a wider value today, and be edited tomorrow.
 */
export function looseningOf(current: ApprovalsDocument, next: ApprovalsDocument): string | undefined {
  if (next.socket.path !== current.socket.path || next.socket.token !== current.socket.token)
    return "the socket would change";
  const forEveryone = new Set(sectionOf(current, "*")?.allowlist?.map(keyOf));
  // "*" comes first, and stands for each agent that has no section.
  for (const agentId of new Set(["*", ...Object.keys(current.agents), ...Object.keys(next.agents)])) {
    const who = agentId === "*" ? "agents without a section" : `agent ${agentId}`;
    const [before, after] = [documentPolicy(current, agentId), documentPolicy(next, agentId)];
    for (const field of ["security", "ask", "askFallback", "autoAllowSkills"] as const) {
      const levels: readonly unknown[] = LEVELS[field];
      const [from, to] = [before[field].value, after[field].value];
      if (levels.indexOf(to) > levels.indexOf(from)) return `${field} would go from ${from} to ${to} for ${who}`;
    }
    const own = new Set(sectionOf(current, agentId)?.allowlist?.map(keyOf));
    const entry = sectionOf(next, agentId)?.allowlist?.find(
      (entry) => !own.has(keyOf(entry)) && !forEveryone.has(keyOf(entry)),
    );
    if (entry) return `the entry ${entry.pattern} of agents.${agentId} is new or changed`;
    const known = new Set(toolsOf(current, agentId));
    const tool = toolsOf(next, agentId).find((tool) => !known.has(tool));
    if (tool) return `the MCP tool ${tool} of agents.${agentId} is new`;
  }
  const unknown = changedUnknownKey(next, current);
  return unknown === undefined ? undefined : `the key "${unknown}" is not known here, so it may allow more`;
}
