import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { replaceFile } from "../../base/replace-file.ts";
import { isRecord } from "../../base/schema.ts";
import { type JsonValue, parseJson5Object } from "../files/json5.ts";
import { withJson5Value } from "../files/json5-edit.ts";
import { saveEnded } from "../files/policy-file.ts";
import { linkTarget, readText } from "../files/text.ts";
import type { Environment, Profile } from "../profile.ts";
import { withConfigLock } from "./lock.ts";
import { asLiteral, withIncludes } from "./reader.ts";

/** An undefined value deletes the key. */
export interface ConfigEdit {
  path: readonly string[];
  value: JsonValue | undefined;
}

/** Given the file as written, with its includes and variables unresolved. It may be called again, so it must change nothing. */
export type ConfigPlan = (config: Record<string, unknown>) => readonly ConfigEdit[];

const MAX_ATTEMPTS = 5;
const SECRET_KEYS = ["token", "password"];

/**
 * Changes the planned keys of openclaw.json in one step, and nothing else. A value is written as a literal,
 * except that one which repeats what the file says is left alone, so a plan can carry a variable over.
 */
export async function editConfig(profile: Profile, env: Environment, plan: ConfigPlan): Promise<void> {
  const { configPath } = profile;
  try {
    await saveEnded(profile, configPath);
    const current = readExactly(configPath);
    if (planned(current, profile, env, plan).text === current) return;
    refuseIfManaged(configPath, env);
    await withConfigLock(configPath, () => {
      // An editor takes no lock, so the file is also compared just before it is replaced.
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const before = readExactly(configPath);
        const { text, hasSecret } = planned(before, profile, env, plan);
        if (text === before || replace(linkTarget(configPath), before, text, hasSecret)) return;
      }
      throw new Failure("config_busy", `Another program keeps changing ${configPath}. Try again.`);
    });
  } catch (error) {
    if (error instanceof Failure || !codeOf(error)) throw error;
    throw new Failure("unwritable_file", `Cannot write ${configPath}: ${messageOf(error)}. It was left as it is.`);
  }
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

function refuseIfManaged(path: string, env: Environment): void {
  const variable = ["OPENCLAW_NIX_MODE", "OPENCLAW_CONFIG_READONLY"].find((name) => env[name] === "1");
  if (variable)
    throw new Failure("config_read_only", `${variable} is set, so ${path} is not edited. Change it at its source.`);
}

/** With its byte-order mark. A missing file is an empty one. */
function readExactly(path: string): string {
  return readText(path, { keepMark: true }) ?? "";
}

function planned(
  before: string,
  profile: Profile,
  env: Environment,
  plan: ConfigPlan,
): { text: string; hasSecret: boolean } {
  const { configPath } = profile;
  const intended = parseJson5Object(before, configPath);
  let text = before;
  let hasSecret = false;
  for (const { path, value } of plan(structuredClone(intended))) {
    const current = valueAt(withIncludes(intended, profile, env), path);
    const literal = value === undefined ? undefined : asLiteral(value);
    if (Bun.deepEquals(current, value, true) || Bun.deepEquals(current, literal, true)) continue;
    refuseIfIncluded(intended, path, profile, env);
    assign(intended, path, literal, configPath);
    text = withJson5Value(text, path, literal);
    hasSecret ||= holdsSecret(path.at(-1) ?? "", literal);
  }
  if (Bun.deepEquals(intended, parseJson5Object(before, configPath), true)) return { text: before, hasSecret };
  if (Bun.deepEquals(intended, parseJson5Object(text, `The edit of ${configPath}`), true)) return { text, hasSecret };
  throw new Failure("invalid_file", `${configPath} cannot be edited safely. Edit it by hand; it was left as it is.`);
}

function refuseIfIncluded(
  root: Record<string, unknown>,
  path: readonly string[],
  profile: Profile,
  env: Environment,
): void {
  for (let depth = path.length; depth >= 0; depth--) {
    const names = [valueAt(root, [...path.slice(0, depth), "$include"]) ?? []].flat();
    // An include at the top stands only for the sections that its file has.
    const files = names.filter(
      ($include) => depth > 0 || valueAt(withIncludes({ $include }, profile, env), path.slice(0, 1)) !== undefined,
    );
    if (files.length === 0) continue;
    const where = files.map((name) => resolve(dirname(profile.configPath), String(name))).join(" or ");
    throw new Failure("config_included", `${path.join(".")} is in an included section. Edit it in ${where}.`);
  }
}

function assign(root: Record<string, unknown>, path: readonly string[], value: unknown, file: string): void {
  let parent = root;
  for (const [depth, key] of path.slice(0, -1).entries()) {
    parent[key] ??= {};
    const section = parent[key];
    if (!isRecord(section)) {
      const place = path.slice(0, depth + 1).join(".");
      throw new Failure("invalid_file", `${file}: ${place} must be an object. Correct it; it was left as it is.`);
    }
    parent = section;
  }
  if (value === undefined) delete parent[path.at(-1) as string];
  else parent[path.at(-1) as string] = value;
}

function holdsSecret(key: string, value: unknown): boolean {
  if (isRecord(value)) return Object.entries(value).some(([inner, item]) => holdsSecret(inner, item));
  return typeof value === "string" && SECRET_KEYS.includes(key);
}

/** False when the file no longer holds `before`. */
function replace(path: string, before: string, text: string, hasSecret: boolean): boolean {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0o600;
  return replaceFile(path, text, {
    mode: mode & (hasSecret ? 0o700 : 0o777),
    onlyIf: () => readExactly(path) === before,
  });
}
