// Edits host/rules.json5 and leaves the rest of it byte for byte.
import { statSync } from "node:fs";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { replaceFile } from "../base/replace-file.ts";
import { check } from "../base/schema.ts";
import type { Rule } from "../policy/rules/rule-set.ts";
import { withDirectoryLock } from "./files/directory-lock.ts";
import { parseJson5Object } from "./files/json5.ts";
import { withJson5Item, withJson5Value, withoutJson5Item } from "./files/json5-edit.ts";
import { saveEnded } from "./files/policy-file.ts";
import { linkTarget, readText } from "./files/text.ts";
import { expandHome, type Profile } from "./profile.ts";
import { knownKey, parseRules, ruleSchema, rulesPath } from "./rules.ts";

const NEW_FILE = "{\n  rules: [],\n}\n";
const MARK = /^\ufeff/;

export interface NewRule {
  decision: string;
  argv: readonly string[];
  reason?: string;
  agent?: string;
}

/** A rule that is there already is not added twice. */
export async function addRule(profile: Profile, typed: NewRule): Promise<Rule & { changed: boolean }> {
  const checked = check(ruleSchema, typed);
  if (!checked.ok) throw new Failure("usage", `That is not a rule. ${checked.problem}.`);
  const { decision, argv, reason, agent } = checked.value;
  const words = argv.map((word) => expandHome(word, profile.home));
  const isSame = (rule: Rule): boolean =>
    Bun.deepEquals([rule.decision, rule.argv, rule.agent, reason && rule.reason], [decision, words, agent, reason]);
  let changed = false;
  const rules = await edit(profile, (text) => {
    changed = !rulesIn(text, profile).some(isSame);
    if (!changed) return text;
    const { key, list } = listIn(text, profile);
    const rule = { decision, argv, ...(reason && { reason }), ...(agent && { agent }) };
    return withJson5Item(list ? text : withJson5Value(text, [key], []), key, rule);
  });
  return { ...(rules.find(isSame) as Rule), changed };
}

/** Gives the rule, unless it was a broken one. What is left must be whole. */
export async function removeRule(profile: Profile, number: number): Promise<Rule | undefined> {
  let removed: Rule | undefined;
  await edit(profile, (text) => {
    const { key, list } = listIn(text, profile);
    if (!Array.isArray(list) || number < 1 || number > list.length) {
      rulesIn(text, profile);
      throw new Failure("not_found", `There is no rule ${number}. See "openclaw-mac rules list".`);
    }
    const edited = withoutJson5Item(text, key, number - 1);
    try {
      removed = rulesIn(text, profile)[number - 1];
    } catch (fault) {
      // The fault is told as it stands in the file, unless it goes with this rule.
      try {
        rulesIn(edited, profile);
      } catch {
        throw fault;
      }
    }
    return edited;
  });
  return removed;
}

function rulesIn(text: string, profile: Profile): readonly Rule[] {
  return parseRules(text.replace(MARK, ""), rulesPath(profile), profile.home).all;
}

/** The key as the owner has spelled it. */
function listIn(text: string, profile: Profile): { key: string; list: unknown } {
  const document = parseJson5Object(text.replace(MARK, ""), rulesPath(profile));
  const key = Object.keys(document).find((each) => knownKey(each) === "rules") ?? "rules";
  return { key, list: document[key] };
}

/** Writes nothing that would not load. Gives the rules as they then are. */
async function edit(profile: Profile, change: (text: string) => string): Promise<readonly Rule[]> {
  const path = rulesPath(profile);
  const read = (): string | undefined => readText(path, { keepMark: true });
  let rules: readonly Rule[] = [];
  // False when an editor, which takes no lock, has changed the file meanwhile.
  const write = (): boolean => {
    const text = read();
    const edited = change(text?.trim() ? text : NEW_FILE);
    rules = rulesIn(edited, profile);
    const mode = text === undefined ? undefined : statSync(path).mode & 0o777;
    return edited === text || replaceFile(linkTarget(path), edited, { mode, onlyIf: () => read() === text });
  };
  try {
    await saveEnded(profile, path);
    if (await withDirectoryLock(profile.hostDir, write)) return rules;
  } catch (error) {
    if (error instanceof Failure || !codeOf(error)) throw error;
    throw new Failure("unwritable_file", `Cannot write ${path}: ${messageOf(error)}. It was left as it is.`);
  }
  throw new Failure("config_busy", `Another program is editing ${path}. Try again.`);
}
