import { join, resolve } from "node:path";
import { builtin } from "../../base/builtin.ts";
import { Failure } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import type { ReadFile } from "../files/cache.ts";
import { parseJson5 } from "../files/json5.ts";
import { readText } from "../files/text.ts";
import { type Environment, expandHome, type Profile } from "../profile.ts";
import type { SecretProviders } from "./gateway.ts";

export interface SharedSecret {
  token?: string;
  password?: string;
}

export interface SecretSources {
  profile: Profile;
  env: Environment;
  providers?: SecretProviders;
  read?: ReadFile;
}

/** The variable that openclaw.json takes this text to name: `${NAME}` anywhere in it, or `$NAME` as all of it. */
export function variableIn(text: string): string | undefined {
  return (/\$\{([A-Z_][A-Z0-9_]*)\}/.exec(text) ?? /^\$([A-Z][A-Z0-9_]*)$/.exec(text))?.[1];
}

/** Trimmed, and undefined when blank. Control characters mean that something else was pasted, such as terminal output. */
export function cleanSecret(name: string, text: string | undefined): string | undefined {
  const secret = text?.trim();
  if (!secret || !/\p{Cc}/u.test(secret)) return secret || undefined;
  throw new Failure("invalid_secret", `${name} holds a control character or a second line. Give the secret alone.`);
}

export function secretFromEnvironment(env: Environment): SharedSecret | undefined {
  const token = cleanSecret("OPENCLAW_GATEWAY_TOKEN", env.OPENCLAW_GATEWAY_TOKEN);
  const password = cleanSecret("OPENCLAW_GATEWAY_PASSWORD", env.OPENCLAW_GATEWAY_PASSWORD);
  return token || password ? { token, password } : undefined;
}

/** The secret that the key `name` of openclaw.json holds or refers to. A reference is never returned in its place. */
export function resolveSecret(name: string, value: unknown, sources: SecretSources): string | undefined {
  if (value === undefined) return undefined;
  const { profile, env, providers, read = readText } = sources;
  const refuse = (problem: string): Failure =>
    new Failure("unresolved_secret", `${name} in ${profile.configPath} ${problem}.`);
  const variable = (id: string): string => {
    const found = env[id] || builtin("node:util").parseEnv(read(join(profile.stateDir, ".env")) ?? "")[id];
    if (found) return found;
    throw refuse(`names the variable ${id}, which is not set. Set it in ${join(profile.stateDir, ".env")}`);
  };

  if (typeof value === "string") {
    const id = variableIn(value.trim());
    // The config's reader has expanded each `${NAME}` that is set.
    if (id && value.includes("${")) throw refuse(`names the variable ${id}, which is not set`);
    return cleanSecret(name, id ? variable(id) : value);
  }
  if (!isRecord(value) || typeof value.id !== "string" || typeof value.source !== "string")
    throw refuse("must be a text or a reference, as in { source, provider, id }");
  const { source, id, provider: providerName = "default" } = value;
  const provider = providers?.[String(providerName)];
  if (source === "env") {
    if (provider?.allowlist?.includes(id) === false) throw refuse(`names ${id}, which its provider does not allow`);
    return cleanSecret(name, variable(id));
  }
  if (source !== "file")
    throw refuse(`uses the secret source "${source}", which is not supported here. Use "env" or "file"`);
  if (!provider?.path) throw refuse(`needs secrets.providers.${providerName}.path`);
  const path = resolve(expandHome(provider.path, profile.openclawHome));
  const text = read(path);
  if (text === undefined) throw refuse(`refers to ${path}, which does not exist`);
  const found = provider.mode === "singleValue" ? text : atPointer(parseJson5(text, path), id);
  if (typeof found !== "string" || !found.trim()) throw refuse(`refers to ${id} in ${path}, which holds no text`);
  return cleanSecret(name, found);
}

function atPointer(document: unknown, pointer: string): unknown {
  const keys = pointer.split("/").slice(1);
  return keys.reduce((value, key) => Object(value)[key.replaceAll("~1", "/").replaceAll("~0", "~")], document);
}
