// The files in which OpenClaw's users keep variables. The working directory's .env is not one: any project could supply it.

import { join } from "node:path";
import { builtin } from "../../base/builtin.ts";
import { wordSet } from "../../base/word-set.ts";
import type { Variables } from "../../policy/environment.ts";
import type { ReadFile } from "../files/cache.ts";
import { readText } from "../files/text.ts";
import type { Environment, Profile } from "../profile.ts";

/** Upstream's switches that we obey. A secret is not among them, since it may go only to its own Gateway. */
const SWITCHES = wordSet(`
  OPENCLAW_GATEWAY_PORT OPENCLAW_ALLOW_INSECURE_PRIVATE_WS OPENCLAW_INCLUDE_ROOTS OPENCLAW_CONFIG_READONLY
  OPENCLAW_NIX_MODE OPENCLAW_SUPERVISOR_MODE`);

/** The one that wins first. */
export function dotEnvPaths({ stateDir, openclawHome }: Profile): string[] {
  const isUsual = stateDir === join(openclawHome, ".openclaw");
  return [join(stateDir, ".env"), ...(isUsual ? [join(openclawHome, ".config/openclaw/gateway.env")] : [])];
}

/** Whether a variable can be passed to a program. */
export function isUsable([name, value]: [string, unknown]): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && typeof value === "string" && !value.includes("\0");
}

export function readDotEnv(profile: Profile, read: ReadFile = readText): Variables {
  const entries = dotEnvPaths(profile).flatMap((path) => {
    const text = read(path);
    return text ? Object.entries(builtin("node:util").parseEnv(text)) : [];
  });
  return Object.fromEntries(entries.filter(isUsable).reverse()) as Variables;
}

/** Our environment, with the switches that only .env sets. */
export function withSwitches(profile: Profile, env: Environment): Environment {
  const ifRelevant: ReadFile = (path) => {
    try {
      const text = readText(path);
      // The parser costs every start some milliseconds.
      return [...SWITCHES].some((name) => text?.includes(name)) ? text : undefined;
    } catch {
      // The first command reports it.
      return undefined;
    }
  };
  const added = Object.entries(readDotEnv(profile, ifRelevant)).filter(([name]) => SWITCHES.has(name));
  return added.length > 0 ? { ...Object.fromEntries(added), ...env } : env;
}
