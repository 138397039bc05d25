import { type SafeBins, safeBinsOf } from "./allowlist/safe-bins.ts";
import {
  type AllowlistEntry,
  type ApprovalsDocument,
  ASK_LEVELS,
  type Ask,
  SECURITY_LEVELS,
  type Security,
  sectionOf,
} from "./document.ts";
import { configLayers, type ExecConfig, type ExecConfigLayer } from "./exec-config.ts";

/** A value together with the layer that set it, so that a verdict can name the layer. */
export interface Sourced<T> {
  value: T;
  source: string;
}

export interface DocumentPolicy {
  security: Sourced<Security>;
  ask: Sourced<Ask>;
  askFallback: Sourced<Security>;
  autoAllowSkills: Sourced<boolean>;
  allowlist: readonly AllowlistEntry[];
}

export interface Policy extends DocumentPolicy {
  strictInlineEval: boolean;
  safeBins: SafeBins;
  /** The names that a grant without one was given for, as far as the records tell. */
  recallNames?(grant: AllowlistEntry): readonly string[];
}

type Levels = { security?: Security; ask?: Ask };

const MODES: Record<NonNullable<ExecConfigLayer["mode"]>, Levels> = {
  deny: { security: "deny", ask: "off" },
  allowlist: { security: "allowlist", ask: "off" },
  ask: { security: "allowlist", ask: "on-miss" },
  auto: { security: "allowlist", ask: "on-miss" },
  full: { security: "full", ask: "off" },
};

function firstSet<Layer, T>(
  layers: [string, Layer | undefined][],
  read: (layer: Layer) => T | undefined,
  builtIn: T,
): Sourced<T> {
  for (const [source, layer] of layers) {
    const value = layer && read(layer);
    if (value !== undefined) return { value, source };
  }
  return { value: builtIn, source: "the built-in default" };
}

function stricter<T>(levels: readonly T[], first: Sourced<T>, second: Sourced<T>): Sourced<T> {
  return levels.indexOf(second.value) < levels.indexOf(first.value) ? second : first;
}

export function stricterSecurity(first: Sourced<Security>, second: Sourced<Security>): Sourced<Security> {
  return stricter(SECURITY_LEVELS, first, second);
}

/** What the approvals document alone says of an agent. */
export function documentPolicy(document: ApprovalsDocument, agentId: string | undefined): DocumentPolicy {
  const own = sectionOf(document, agentId);
  const everyone = sectionOf(document, "*");
  const layers: [string, ApprovalsDocument["defaults"] | undefined][] = [
    [`agents.${agentId} in the approvals document`, own],
    ["agents.* in the approvals document", everyone],
    ["defaults in the approvals document", document.defaults],
  ];
  return {
    security: firstSet(layers, (layer) => layer.security, "full"),
    ask: firstSet(layers, (layer) => layer.ask, "off"),
    askFallback: firstSet(layers, (layer) => layer.askFallback, "deny"),
    autoAllowSkills: firstSet(layers, (layer) => layer.autoAllowSkills, false),
    allowlist: (everyone?.allowlist ?? []).concat(own?.allowlist ?? []),
  };
}

function withConfig(document: ApprovalsDocument, config: ExecConfig, agentId: string | undefined): Policy {
  const stored = documentPolicy(document, agentId);
  const layers = configLayers(config, agentId);
  const levelsOf = (layer: ExecConfigLayer): Levels => (layer.mode ? MODES[layer.mode] : layer);
  return {
    ...stored,
    security: stricterSecurity(
      stored.security,
      firstSet(layers, (layer) => levelsOf(layer).security, "full"),
    ),
    ask: stricter(
      ASK_LEVELS,
      stored.ask,
      firstSet(layers, (layer) => levelsOf(layer).ask, "off"),
    ),
    strictInlineEval: layers.some(([, layer]) => layer.strictInlineEval),
    safeBins: safeBinsOf(layers.map(([, layer]) => layer)),
  };
}

/** The stricter of the approvals document and openclaw.json. */
export function effectivePolicy(document: ApprovalsDocument, config: ExecConfig, agentId: string | undefined): Policy {
  const policy = withConfig(document, config, agentId);
  if (agentId !== undefined) return policy;
  // Leaving the agent out must not be a way round main's policy, nor a way into its allowlist.
  const main = withConfig(document, config, "main");
  return {
    ...policy,
    security: stricterSecurity(policy.security, main.security),
    ask: stricter(ASK_LEVELS, policy.ask, main.ask),
    askFallback: stricterSecurity(policy.askFallback, main.askFallback),
    autoAllowSkills: stricter([false, true], policy.autoAllowSkills, main.autoAllowSkills),
    strictInlineEval: policy.strictInlineEval || main.strictInlineEval,
  };
}
