import * as z from "zod/mini";
import { type Checked, check, checkJson, isRecord } from "../base/schema.ts";

/** Strictest first. */
export const SECURITY_LEVELS = ["deny", "allowlist", "full"] as const;
export const ASK_LEVELS = ["always", "on-miss", "off"] as const;
export const securitySchema = z.enum(SECURITY_LEVELS);
export const askSchema = z.enum(ASK_LEVELS);
export type Security = z.infer<typeof securitySchema>;
export type Ask = z.infer<typeof askSchema>;

const optionalText = z.optional(z.string());
const nonBlank = z.string().check(z.regex(/\S/, "must not be blank"));

const policyFields = {
  security: z.optional(securitySchema),
  ask: z.optional(askSchema),
  askFallback: z.optional(securitySchema),
  autoAllowSkills: z.optional(z.boolean()),
};

const entrySchema = z.looseObject({
  pattern: nonBlank,
  id: optionalText,
  argPattern: optionalText,
  source: optionalText,
  commandText: optionalText,
  lastUsedAt: z.optional(z.number()),
  lastUsedCommand: optionalText,
  lastResolvedPath: optionalText,
});
const entryOrPattern = z.pipe(
  z.transform((entry: unknown) => (typeof entry === "string" ? { pattern: entry.trim() } : entry)),
  entrySchema,
);

const mcpToolSchema = z.looseObject({
  server: nonBlank,
  tool: nonBlank,
  source: z.literal("allow-always"),
  addedAt: z.number().check(z.nonnegative()),
  lastUsedAt: z.optional(z.number().check(z.nonnegative())),
});

const agentSchema = z.looseObject({
  ...policyFields,
  allowlist: z.optional(z.array(entryOrPattern)),
  mcpTools: z.optional(z.array(mcpToolSchema)),
});

const documentSchema = z.looseObject({
  version: z.literal(1),
  socket: z.prefault(z.looseObject({ path: optionalText, token: optionalText }), {}),
  defaults: z.prefault(z.looseObject(policyFields), {}),
  agents: z.prefault(z.record(z.string(), agentSchema), {}),
});

export type AllowlistEntry = z.infer<typeof entrySchema>;
export type AgentSection = z.infer<typeof agentSchema>;
/** Upstream's approvals document. It has other writers and a closed schema: add nothing of ours, and drop nothing of theirs. */
export type ApprovalsDocument = z.infer<typeof documentSchema>;

export const EMPTY_DOCUMENT: ApprovalsDocument = { version: 1, socket: {}, defaults: {}, agents: {} };

export function parseDocument(json: string): Checked<ApprovalsDocument> {
  return normalised(checkJson(documentSchema, json));
}

/** A document sent by an operator. Upstream drops an invalid policy value from it instead of refusing it. */
export function parseReplacement(file: Record<string, unknown>): Checked<ApprovalsDocument> {
  const agents = isRecord(file.agents)
    ? Object.fromEntries(Object.entries(file.agents).map(([id, agent]) => [id, withoutInvalidPolicy(agent)]))
    : file.agents;
  return normalised(
    check(documentSchema, { ...file, version: 1, defaults: withoutInvalidPolicy(file.defaults), agents }),
  );
}

function withoutInvalidPolicy(section: unknown): unknown {
  if (!isRecord(section)) return section;
  const kept = { ...section };
  for (const [field, schema] of Object.entries(policyFields)) {
    if (!schema.safeParse(kept[field]).success) delete kept[field];
  }
  return kept;
}

function normalised(parsed: Checked<ApprovalsDocument>): Checked<ApprovalsDocument> {
  if (!parsed.ok) return parsed;
  const { socket } = parsed.value;
  const { default: legacy, ...agents } = parsed.value.agents;
  if (legacy) agents.main = agents.main ? mergeLegacy(agents.main, legacy) : legacy;
  for (const agent of Object.values(agents)) agent.allowlist &&= agent.allowlist.map(normalisedEntry);
  const trimmed = { ...socket, path: socket.path?.trim() || undefined, token: socket.token?.trim() || undefined };
  return { ok: true, value: { ...parsed.value, socket: trimmed, agents } };
}

function normalisedEntry({ commandText: _dropped, source, ...entry }: AllowlistEntry): AllowlistEntry {
  return { ...entry, id: entry.id || crypto.randomUUID(), ...(source === "allow-always" && { source }) };
}

/** Older releases called the main agent "default". */
function mergeLegacy(main: AgentSection, legacy: AgentSection): AgentSection {
  const entries = [...(main.allowlist ?? []), ...(legacy.allowlist ?? [])];
  const tools = [...(main.mcpTools ?? []), ...(legacy.mcpTools ?? [])];
  return {
    ...legacy,
    ...main,
    allowlist: firstOfEach(
      entries,
      (entry) => `${entry.pattern.trim().toLowerCase()}\0${entry.argPattern?.trim() ?? ""}`,
    ),
    mcpTools: firstOfEach(tools, ({ server, tool }) => `${server}\0${tool}`),
  };
}

function firstOfEach<T>(items: T[], keyOf: (item: T) => string): T[] | undefined {
  return items.length > 0 ? [...Map.groupBy(items, keyOf).values()].flatMap((group) => group.slice(0, 1)) : undefined;
}

/** A timed grant is matched as an entry, but is never stored in the document. */
export type TimedEntry = AllowlistEntry & { expiresAtMs: number };

export function isTimed(entry: AllowlistEntry): entry is TimedEntry {
  return typeof entry.expiresAtMs === "number";
}

export function withAllowlist(
  document: ApprovalsDocument,
  agentId: string,
  allowlist: AllowlistEntry[],
): ApprovalsDocument {
  return { ...document, agents: { ...document.agents, [agentId]: { ...sectionOf(document, agentId), allowlist } } };
}

export function sectionOf(document: ApprovalsDocument, agentId: string | undefined): AgentSection | undefined {
  return agentId !== undefined && Object.hasOwn(document.agents, agentId) ? document.agents[agentId] : undefined;
}
