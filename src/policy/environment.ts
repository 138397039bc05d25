import { wordSet } from "../base/word-set.ts";
import { OWNER_KEYS, OWNER_PREFIXES, WITHHELD_KEYS, WITHHELD_PREFIXES } from "./environment-keys.ts";

export type Variables = Record<string, string>;

export interface Overrides {
  accepted: Variables;
  /** Upper-cased and sorted. */
  blocked: string[];
  /** Not usable as a variable's name. */
  invalid: string[];
  /** Harmless to a program, but a shell takes only a few cosmetic variables. */
  unfitForShell: string[];
}

const PORTABLE_NAME = /^[A-Za-z_][A-Za-z0-9_()]*$/;
const CARGO_TOOL = /^CARGO_TARGET_.+_(LINKER|RUNNER)$/;
const SHELL_KEYS = wordSet("TERM LANG COLORTERM NO_COLOR FORCE_COLOR OPENCLAW_SUBAGENT_EXEC");
/** With these we reach a Gateway. No program that we start for an agent gets them. */
export const OWN_SECRETS: ReadonlySet<string> = wordSet(`
  OPENCLAW_GATEWAY_TOKEN OPENCLAW_GATEWAY_PASSWORD OPENCLAW_PROXY_URL CF_ACCESS_CLIENT_ID CF_ACCESS_CLIENT_SECRET`);
const SAFE_GIT_PROTOCOLS = wordSet("git http https ssh");

export function isWithheld(key: string): boolean {
  return WITHHELD_KEYS.has(key) || WITHHELD_PREFIXES.some((prefix) => key.startsWith(prefix));
}

export function isBlockedOverride(name: string): boolean {
  const key = name.toUpperCase();
  return (
    isWithheld(key) ||
    OWNER_KEYS.has(key) ||
    OWNER_PREFIXES.some((prefix) => key.startsWith(prefix)) ||
    CARGO_TOOL.test(key)
  );
}

/** Sorts the variables that a request wants to set. */
export function filterOverrides(requested: Readonly<Variables>, forShell: boolean): Overrides {
  const result: Overrides = { accepted: {}, blocked: [], invalid: [], unfitForShell: [] };
  for (const [spelling, value] of Object.entries(requested)) {
    const name = spelling.trim();
    const key = name.toUpperCase();
    const turnsPagerOff = (key === "PAGER" || key === "GIT_PAGER") && (value === "" || value === "cat");
    if (!PORTABLE_NAME.test(name)) result.invalid.push(name);
    else if (turnsPagerOff) result.accepted[name] = "";
    else if (isBlockedOverride(key)) result.blocked.push(key);
    else if (forShell && !SHELL_KEYS.has(key) && !key.startsWith("LC_")) result.unfitForShell.push(name);
    else result.accepted[name] = value;
  }
  result.blocked = [...new Set(result.blocked)].sort();
  result.invalid.sort();
  return result;
}

/** Why a node refuses these overrides, in the words that upstream's agent knows. */
export function rejectionOf({ blocked, invalid }: Overrides): string | undefined {
  const details = [
    blocked.length > 0 && `blocked override keys: ${blocked.join(", ")}`,
    invalid.length > 0 && `invalid non-portable override keys: ${invalid.join(", ")}`,
  ].filter(Boolean);
  return details.length > 0 ? `SYSTEM_RUN_DENIED: environment override rejected (${details.join("; ")})` : undefined;
}

/** What every command inherits of our own environment. */
export function inheritedEnvironment(own: Readonly<Record<string, string | undefined>>): Variables {
  const inherited: Variables = {};
  for (const [name, value] of Object.entries(own)) {
    if (value === undefined) continue;
    const key = name.toUpperCase();
    // Dropping these two would loosen Git, whose defaults allow more than a set value does.
    if (key === "GIT_PROTOCOL_FROM_USER") inherited[name] = "0";
    else if (key === "GIT_ALLOW_PROTOCOL") {
      inherited[name] = value
        .split(":")
        .filter((protocol) => SAFE_GIT_PROTOCOLS.has(protocol))
        .join(":");
    } else if (!isWithheld(key) && !OWN_SECRETS.has(key)) inherited[name] = value;
  }
  return { ...inherited, OPENCLAW_CLI: "1" };
}

/** The variables that the owner has named, even those withheld from other commands. Never our own secrets. */
export function keptVariables(own: Readonly<Record<string, string | undefined>>, names: readonly string[]): Variables {
  const kept = names.filter((name) => own[name] !== undefined && !OWN_SECRETS.has(name.toUpperCase()));
  return Object.fromEntries(kept.map((name) => [name, own[name] ?? ""]));
}
