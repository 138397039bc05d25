import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import type { ReadFile } from "../files/cache.ts";
import { parseJson5 } from "../files/json5.ts";
import { readText } from "../files/text.ts";
import { type Environment, expandHome, type Profile } from "../profile.ts";
import { readDotEnv } from "./dotenv.ts";
import type { SecretProviders } from "./gateway.ts";

export interface SharedSecret<Value = string> {
  token?: Value;
  password?: Value;
}

/** A secret that takes time to fetch. It is fetched when a connection first needs it, and kept until it is refused. */
export class LateSecret {
  readonly #fetch: () => Promise<string>;
  #value: Promise<string> | undefined;

  /** The reference is all that a comparison of two of them sees. */
  constructor(
    readonly reference: object,
    fetch: () => Promise<string>,
  ) {
    this.#fetch = fetch;
  }

  reveal(): Promise<string> {
    this.#value ??= this.#fetch().catch((error: unknown) => {
      this.forget();
      throw error;
    });
    return this.#value;
  }

  forget(): void {
    this.#value = undefined;
  }
}

export type Secret = string | LateSecret;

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

export function variableOf(name: string, sources: SecretSources): string | undefined {
  return sources.env[name] || dotEnvNaming(name, sources)[name];
}

export function secretFromDotEnv(sources: SecretSources): SharedSecret | undefined {
  return secretFromEnvironment(dotEnvNaming("OPENCLAW_GATEWAY_", sources));
}

/** Spares a start the parser unless a file has the name, and the app a watch on the home for a file that is not there. */
function dotEnvNaming(name: string, { profile, read = readText }: SecretSources): Environment {
  return readDotEnv(profile, (path) => {
    const text = path.startsWith(profile.stateDir) || existsSync(path) ? read(path) : undefined;
    return text?.includes(name) ? text : undefined;
  });
}

/** The secret that the key `name` of openclaw.json holds or refers to. A reference is never returned in its place. */
export function resolveSecret(name: string, value: unknown, sources: SecretSources): Secret | undefined {
  if (value === undefined) return undefined;
  const { profile, providers, read = readText } = sources;
  const refuse = (problem: string): Failure =>
    new Failure("unresolved_secret", `${name} in ${profile.configPath} ${problem}.`);
  const variable = (id: string): string => {
    const found = variableOf(id, sources);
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
  if (source === "exec" || source === "store") {
    const reference = { id, providerName: String(providerName), provider };
    const fetch = async (): Promise<string> => {
      if (source === "store") return (await import("./secret-store.ts")).secretFromStore(id, profile, refuse);
      const { secretFromProgram } = await import("./secret-program.ts");
      return secretFromProgram(reference, profile, (passed) => variableOf(passed, sources), refuse);
    };
    return new LateSecret({ source, ...reference }, async () => {
      const secret = cleanSecret(name, await fetch());
      if (secret) return secret;
      throw refuse(`refers to ${id}, which is empty`);
    });
  }
  if (source !== "file") throw refuse(`has the secret source "${source}". Use "env", "file", "exec" or "store"`);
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
