import { isRecord } from "../base/schema.ts";
import { wordSet } from "../base/word-set.ts";
import { type AgentSection, type ApprovalsDocument, sectionOf } from "./document.ts";

const DOCUMENT = wordSet("version socket defaults agents");
const SOCKET = wordSet("path token");
const DEFAULTS = wordSet("security ask askFallback autoAllowSkills");
const AGENT = new Set([...DEFAULTS, "allowlist", "mcpTools"]);
const ENTRY = wordSet("id pattern argPattern source commandText lastUsedAt lastUsedCommand lastResolvedPath");
const MCP_TOOL = wordSet("server tool source addedAt lastUsedAt");
/** All of upstream's, since the Gateway reads those that we do not. */
const TOOLS_EXEC = wordSet(`
  host mode security ask node pathPrepend safeBins strictInlineEval commandHighlighting grantExpiryDays
  safeBinTrustedDirs safeBinProfiles reviewer backgroundMs approvalRunningNoticeMs timeoutSeconds cleanupMs notifyOnExit
  notifyOnExitEmptySuccess applyPatch
`);

function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
}

function childrenOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

function strangers(value: unknown, known: ReadonlySet<string>, prefix: string): string[] {
  return childrenOf(value)
    .filter(([key]) => !known.has(key))
    .map(([key]) => prefix + key);
}

/** The paths of the keys that have no effect, in the approvals document as it is stored. */
export function unknownDocumentKeys(stored: unknown): string[] {
  return [
    ...strangers(stored, DOCUMENT, ""),
    ...strangers(at(stored, "defaults"), DEFAULTS, "defaults."),
    ...childrenOf(at(stored, "agents")).flatMap(([id, agent]) => [
      ...strangers(agent, AGENT, `agents.${id}.`),
      ...childrenOf(at(agent, "allowlist")).flatMap(([index, entry]) =>
        strangers(entry, ENTRY, `agents.${id}.allowlist.${index}.`),
      ),
    ]),
  ];
}

type Part = Record<string, unknown>;
type Rewrite = <T extends Part>(part: T, counterpart: Part | undefined, known: ReadonlySet<string>) => T;

function only(part: Part | undefined, wanted: (key: string) => boolean): Part {
  return Object.fromEntries(Object.entries(part ?? {}).filter(([key]) => wanted(key)));
}

function rewrittenAgent(agent: AgentSection, other: AgentSection | undefined, rewrite: Rewrite): AgentSection {
  const entryKey = ({ pattern, argPattern }: Part): string => JSON.stringify([pattern, argPattern]);
  const byId = new Map(other?.allowlist?.map((entry) => [entry.id, entry]));
  const byPattern = new Map(other?.allowlist?.map((entry) => [entryKey(entry), entry]));
  const byTool = new Map(other?.mcpTools?.map((each) => [`${each.server}\0${each.tool}`, each]));
  const allowlist = agent.allowlist?.map((entry) =>
    rewrite(entry, byId.get(entry.id) ?? byPattern.get(entryKey(entry)), ENTRY),
  );
  const mcpTools = agent.mcpTools?.map((each) => rewrite(each, byTool.get(`${each.server}\0${each.tool}`), MCP_TOOL));
  return { ...rewrite(agent, other, AGENT), ...(allowlist && { allowlist }), ...(mcpTools && { mcpTools }) };
}

/** Rewrites each object of a document, given the one that stands for the same thing in `other`. */
function rewritten(document: ApprovalsDocument, other: ApprovalsDocument, rewrite: Rewrite): ApprovalsDocument {
  const agents = Object.entries(document.agents).map(([id, agent]) => [
    id,
    rewrittenAgent(agent, sectionOf(other, id), rewrite),
  ]);
  return {
    ...rewrite(document, other, DOCUMENT),
    socket: rewrite(document.socket, other.socket, SOCKET),
    defaults: rewrite(document.defaults, other.defaults, DEFAULTS),
    agents: Object.fromEntries(agents),
  };
}

/** For the Gateway, which refuses a document with any other key. */
export function withoutUnknownKeys(document: ApprovalsDocument): ApprovalsDocument {
  return rewritten(document, document, (part, _same, known) => only(part, (key) => known.has(key)) as typeof part);
}

/** `next` with the keys of `stored` that its sender was never shown, wherever their place still exists. */
export function keepingUnknownKeys(next: ApprovalsDocument, stored: ApprovalsDocument): ApprovalsDocument {
  return rewritten(next, stored, (part, before, known) => ({
    ...part,
    ...only(before, (key) => !known.has(key) && !Object.hasOwn(part, key)),
  }));
}

/** The first unknown key to which `next` gives another value than `stored` does. */
export function changedUnknownKey(next: ApprovalsDocument, stored: ApprovalsDocument): string | undefined {
  let changed: string | undefined;
  rewritten(next, stored, (part, before, known) => {
    changed ??= Object.keys(part).find((key) => !known.has(key) && !Bun.deepEquals(part[key], before?.[key]));
    return part;
  });
  return changed;
}

/** The paths of the keys that have no effect, in each `tools.exec` of openclaw.json. */
export function unknownConfigKeys(config: unknown): string[] {
  const agents = ["entries", "list"].flatMap((roster) =>
    childrenOf(at(config, "agents", roster)).map(([id, agent]) => [`agents.${roster}.${id}.`, agent] as const),
  );
  return [["", config] as const, ...agents].flatMap(([prefix, holder]) =>
    strangers(at(holder, "tools", "exec"), TOOLS_EXEC, `${prefix}tools.exec.`),
  );
}
