// The four policies that an owner chooses between, and what still overrides the choice.
import { type AgentSection, type ApprovalsDocument, type Ask, type Security, sectionOf } from "../policy/document.ts";
import { effectivePolicy } from "../policy/effective.ts";
import { type ExecConfig, rosterOf } from "../policy/exec-config.ts";
import type { State } from "../state/state.ts";

export const LEVELS = {
  full: { security: "full", ask: "off", means: "commands run without asking" },
  ask: {
    security: "allowlist",
    ask: "on-miss",
    means: "you are asked about each command that is not on the allowlist",
  },
  allowlist: { security: "allowlist", ask: "off", means: "only commands on the allowlist run" },
  deny: { security: "deny", ask: "off", means: "no command runs" },
} as const satisfies Record<string, { security: Security; ask: Ask; means: string }>;

export type Level = keyof typeof LEVELS;
export const LEVEL_NAMES = Object.keys(LEVELS) as Level[];

export function isLevel(name: string): name is Level {
  return Object.hasOwn(LEVELS, name);
}

/** The level nearest to the policy that is in force for an agent. */
export async function levelInForce(state: State, agent: string): Promise<Level> {
  const { security, ask } = effectivePolicy((await state.approvals.peek()).document, state.execConfig(), agent);
  if (security.value === "deny") return "deny";
  return ask.value === "always" || (ask.value === "on-miss" && security.value === "allowlist") ? "ask" : security.value;
}

/** An agent's section beats the defaults. It keeps what is stricter than them, and gives up what is looser. */
function noLooser(section: AgentSection, level: Level): AgentSection {
  const { security, ask } = LEVELS[level];
  const next = { ...section };
  if (section.security === "full" && security !== "full") delete next.security;
  if (section.security === "allowlist" && security === "deny") next.security = security;
  if (section.ask === "off" && ask !== "off" && section.security !== "deny") delete next.ask;
  return next;
}

function withLevel(document: ApprovalsDocument, level: Level, agent: string | undefined): ApprovalsDocument {
  const { security, ask } = LEVELS[level];
  if (agent !== undefined)
    return { ...document, agents: { ...document.agents, [agent]: { ...sectionOf(document, agent), security, ask } } };
  const agents = Object.entries(document.agents).map(([id, section]) => {
    const { security: _security, ask: _ask, ...others } = section;
    return [id, id === "*" ? others : noLooser(section, level)];
  });
  return { ...document, defaults: { ...document.defaults, security, ask }, agents: Object.fromEntries(agents) };
}

function overrides(document: ApprovalsDocument, config: ExecConfig, level: Level, agent: string): string[] {
  const policy = effectivePolicy(document, config, agent);
  const fields = policy.security.value === "deny" ? (["security"] as const) : (["security", "ask"] as const);
  const notes = fields
    .filter((field) => policy[field].value !== LEVELS[level][field])
    .map((field) => {
      const { value, source } = policy[field];
      const remedy =
        sectionOf(document, agent)?.[field] === value
          ? `Run "openclaw-mac policy set ${level} --agent ${agent}".`
          : "Change it there.";
      return `The stricter ${field} "${value}" of ${source} still wins. ${remedy}`;
    });
  if (level === "ask" && policy.askFallback.value === "full")
    notes.push(`With nobody to ask, a command runs anyway: askFallback is "full" in ${policy.askFallback.source}.`);
  return notes;
}

/** For one agent, or for all. `notes` name what keeps it from applying in full. */
export async function setPolicyLevel(
  state: State,
  level: Level,
  agent?: string,
): Promise<{ changed: boolean; notes: string[] }> {
  const config = state.execConfig();
  const { document, changed } = await state.approvals.update(
    (stored, save) => {
      const next = withLevel(stored.document, level, agent);
      const differs = !Bun.deepEquals(next, stored.document);
      return { document: differs ? save(next).document : next, changed: differs };
    },
    undefined,
    { origin: "cli" },
  );
  const agents = agent ? [agent] : ["*", ...Object.keys(document.agents), ...rosterOf(config).map(({ id }) => id)];
  return { changed, notes: [...new Set(agents.flatMap((id) => overrides(document, config, level, id)))] };
}
