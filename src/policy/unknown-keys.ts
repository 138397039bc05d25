import { isRecord } from "../base/schema.ts";
import { wordSet } from "../base/word-set.ts";

const DOCUMENT = wordSet("version socket defaults agents");
const DEFAULTS = wordSet("security ask askFallback autoAllowSkills");
const AGENT = new Set([...DEFAULTS, "allowlist", "mcpTools"]);
const ENTRY = wordSet("id pattern argPattern source commandText lastUsedAt lastUsedCommand lastResolvedPath");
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

/** The same for each `tools.exec` of openclaw.json. */
export function unknownConfigKeys(config: unknown): string[] {
  const agents = ["entries", "list"].flatMap((roster) =>
    childrenOf(at(config, "agents", roster)).map(([id, agent]) => [`agents.${roster}.${id}.`, agent] as const),
  );
  return [["", config] as const, ...agents].flatMap(([prefix, holder]) =>
    strangers(at(holder, "tools", "exec"), TOOLS_EXEC, `${prefix}tools.exec.`),
  );
}
