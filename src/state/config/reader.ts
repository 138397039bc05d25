import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type * as z from "zod/mini";
import { Failure } from "../../base/failure.ts";
import { check, isRecord } from "../../base/schema.ts";
import { realPath } from "../../ffi/real-path.ts";
import type { ReadFile } from "../files/cache.ts";
import { type JsonValue, parseJson5, parseJson5Object } from "../files/json5.ts";
import { cachedPolicy } from "../files/policy-file.ts";
import { readText } from "../files/text.ts";
import { type Environment, expandHome, type Profile } from "../profile.ts";
import { readDotEnv } from "./dotenv.ts";

const MAX_INCLUDE_DEPTH = 10;
const VARIABLE = /\$(\$?)\{([A-Z_][A-Z0-9_]*)\}/g;

/** A reader of one part of openclaw.json, with its includes and `${VARIABLES}` resolved. It follows edits. */
export function configReader<T>(
  profile: Profile,
  env: Environment,
  schema: z.ZodMiniType<T>,
  readFile?: ReadFile,
): () => T {
  const { configPath } = profile;
  return cachedPolicy(
    profile,
    (read, readOther) => {
      const whole = readWholeConfig(profile, env, read);
      let dotEnv: Environment | undefined;
      const lookUp = (name: string): unknown => {
        if (env[name]) return env[name];
        dotEnv ??= readDotEnv(profile, readOther);
        return dotEnv[name] || inlineVariables(whole)[name];
      };
      const value = expanded(whole, lookUp);
      const config = check(schema, value);
      if (config.ok) return config.value;
      // What is wrong may be only that a variable in that place has no value.
      const faulty = schema.safeParse(value).error?.issues.map(({ path }) => path.join("."));
      const unset = unsetVariables(whole, lookUp).find(({ place }) => faulty?.includes(place));
      const advice = unset
        ? `It names the variable ${unset.name}, which is not set. Set it in ${join(profile.stateDir, ".env")}.`
        : "Correct it; it was left as it is.";
      throw new Failure("invalid_file", `${configPath}: ${config.problem}. ${advice}`);
    },
    readFile,
  );
}

/** With its includes, and its variables as they were written. */
export function readWholeConfig(profile: Profile, env: Environment, read: ReadFile): unknown {
  return withIncludes(parseJson5Object(read(profile.configPath) ?? "{}", profile.configPath), profile, env, read);
}

export function withIncludes(root: unknown, profile: Profile, env: Environment, read: ReadFile = readText): unknown {
  const otherRoots = (env.OPENCLAW_INCLUDE_ROOTS ?? "")
    .split(":")
    .map((root) => expandHome(root.trim(), profile.openclawHome));
  return new Includes(dirname(profile.configPath), otherRoots, read).resolve(root, [profile.configPath]);
}

/** The value with whatever looks like a variable escaped, so that it reads back as it is. */
export function asLiteral(value: JsonValue): JsonValue {
  return JSON.parse(JSON.stringify(value), (_key, item: unknown) =>
    typeof item === "string" ? item.replace(/\$\{[A-Z_][A-Z0-9_]*\}/g, (variable) => `$${variable}`) : item,
  );
}

export function inlineVariables(config: unknown): Record<string, unknown> {
  const section = isRecord(config) && isRecord(config.env) ? config.env : {};
  return { ...(isRecord(section.vars) ? section.vars : {}), ...section };
}

/** Each `${NAME}` in a text, or the `$NAME` that may stand for a whole secret. */
export function variablesIn(text: string): string[] {
  const names = [...text.matchAll(VARIABLE)].flatMap(([, escaped, name = ""]) => (escaped ? [] : [name]));
  return /^\$[A-Z][A-Z0-9_]*$/.test(text.trim()) ? [text.trim().slice(1)] : names;
}

/** An unset variable stays as it was written, so that only its user fails. */
export function expanded(value: unknown, lookUp: (name: string) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => expanded(item, lookUp));
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expanded(item, lookUp)]));
  if (typeof value !== "string") return value;
  return value.replace(VARIABLE, (whole, escaped: string, name: string) =>
    escaped ? whole.slice(1) : String(lookUp(name) || whole),
  );
}

function unsetVariables(
  value: unknown,
  lookUp: (name: string) => unknown,
  path: string[] = [],
): { place: string; name: string }[] {
  if (typeof value === "object" && value !== null)
    return Object.entries(value).flatMap(([key, item]) => unsetVariables(item, lookUp, [...path, key]));
  return [...String(value).matchAll(VARIABLE)]
    .filter(([, escaped, name = ""]) => !escaped && !lookUp(name))
    .map(([, , name = ""]) => ({ place: path.join("."), name }));
}

class Includes {
  constructor(
    private readonly configDir: string,
    private readonly otherRoots: readonly string[],
    private readonly read: ReadFile,
  ) {}

  /** `chain` holds the files that led here, the innermost last. */
  resolve(value: unknown, chain: readonly string[]): unknown {
    if (Array.isArray(value)) return value.map((item) => this.resolve(item, chain));
    if (!isRecord(value)) return value;
    const { $include, ...siblings } = value;
    const own = Object.fromEntries(Object.entries(siblings).map(([key, item]) => [key, this.resolve(item, chain)]));
    if ($include === undefined) return own;
    const included = [$include].flat().map((name) => this.include(name, chain));
    return (Object.keys(own).length > 0 ? [...included, own] : included).reduce(merged, undefined);
  }

  private include(name: unknown, chain: readonly string[]): unknown {
    const from = chain.at(-1) as string;
    const refuse = (problem: string): Failure => new Failure("invalid_file", `${from}: $include ${problem}.`);
    if (typeof name !== "string") throw refuse("must be a path or a list of paths");
    const path = resolve(dirname(from), name);
    if (chain.includes(path)) throw refuse(`of ${name} leads in a circle`);
    if (chain.length > MAX_INCLUDE_DEPTH) throw refuse(`is nested more than ${MAX_INCLUDE_DEPTH} deep`);
    const text = this.read(path);
    if (text === undefined) throw refuse(`names ${path}, which does not exist`);
    const roots = [this.configDir, ...this.otherRoots.filter(existsSync)];
    if (!roots.some((root) => realPath(path).startsWith(`${realPath(root)}/`))) {
      throw refuse(`names ${path}, which is outside ${this.configDir}`);
    }
    return this.resolve(parseJson5(text, path), [...chain, path]);
  }
}

function merged(base: unknown, over: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(over)) return [...base, ...over];
  if (!isRecord(base) || !isRecord(over)) return over;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(base[key], value)])),
  };
}
