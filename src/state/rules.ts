import { join } from "node:path";
import { JsonArrayNode, JsonObjectNode, JsonParseError, JsonParser, type JsonValueNode } from "@croct/json5-parser";
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { check, isRecord } from "../base/schema.ts";
import { type Rule, RuleSet } from "../policy/rules/rule-set.ts";
import { callsOf } from "../shell/calls/calls.ts";
import { parseJson5Object } from "./files/json5.ts";
import { cachedPolicy } from "./files/policy-file.ts";
import { expandHome, type Profile } from "./profile.ts";

const ADVICE = "Nothing runs until it is corrected.";
const ARGV_EXAMPLE = 'must be a list of words, such as ["git", "push"]';

// A word that was mistyped in one of these ways would leave a rule that loads and stops nothing.
const word = z.string(ARGV_EXAMPLE).check(
  z.trim(),
  z.minLength(1, "is empty"),
  z.refine((text) => !/^[\w-]+\s+-[^*?]*$/.test(text), "holds two words: list them apart, or write ? for the space"),
  z.refine(
    (text) => !/^[\u2010-\u2015\u2212\u2018\u201c]|\u200b/.test(text),
    "has a typographic dash or quote, or an invisible space: retype it plainly, or write ? for it",
  ),
);
const name = z.string().check(z.trim(), z.toLowerCase(), z.minLength(1, "is empty"));
const examples = z._default(
  z.array(z.union([z.string(), z.array(z.string())], "must be a command line or a list of words")),
  [],
);
export const ruleSchema = z.strictObject({
  decision: z.pipe(name, z.enum(["deny", "ask"])),
  argv: z.array(word, ARGV_EXAMPLE).check(
    z.minLength(1, ARGV_EXAMPLE),
    z.refine(([program = ""]) => !/^[^/]*\s/.test(program), ARGV_EXAMPLE),
    z.refine(([program = ""]) => /^(~?\/|\*|[^/]*$)/.test(program), "must start with a name or an absolute path"),
  ),
  reason: z.optional(z.string().check(z.trim())),
  agent: z.optional(name.check(z.regex(/^[\w*?-]+$/, 'must be an agent\'s id, such as "main"'))),
  match: examples,
  notMatch: examples,
});
const fileSchema = z.strictObject({ rules: z._default(z.array(z.unknown()), []) });
const KEYS = [...Object.keys(fileSchema.shape), ...Object.keys(ruleSchema.shape)];

export function rulesPath(profile: Profile): string {
  return join(profile.hostDir, "rules.json5");
}

/** What `host/rules.json5` says now. The function throws while the file is broken. */
export function rulesReader(profile: Profile): () => RuleSet {
  const path = rulesPath(profile);
  return cachedPolicy(profile, (read) => parseRules(read(path) ?? "{}", path, profile.home));
}

export function parseRules(text: string, path: string, home: string): RuleSet {
  const document = parseJson5Object(text, path);
  const tree = Object.keys(document).length > 0 ? treeOf(text, path) : undefined;
  const broken = (node: JsonValueNode | undefined, problem: string): Failure => {
    const { line, column } = node?.location.start ?? { line: 1, column: 1 };
    return new Failure("invalid_file", `${path} at line ${line}, column ${column}: ${problem}. ${ADVICE}`);
  };
  const read = <T>(schema: z.ZodMiniType<T>, value: unknown, node: JsonValueNode | undefined, label: string): T => {
    // JSON5 keeps the last of two equal keys, which would drop a rule in silence.
    const keys = node instanceof JsonObjectNode ? node.properties.map(({ key }) => knownKey(key.toJSON())) : [];
    const seen = new Set<string>();
    const repeated = keys.find((key) => seen.has(key) || !seen.add(key));
    if (repeated) throw broken(node, `${label}"${repeated}" is given twice`);
    const entries = isRecord(value) && Object.entries(value).map(([key, inner]) => [knownKey(key), inner]);
    const checked = check(schema, entries ? Object.fromEntries(entries) : value);
    if (!checked.ok) throw broken(node, label + checked.problem);
    return checked.value;
  };

  const list = tree?.properties[0]?.value;
  const rules = read(fileSchema, document, tree, "").rules.map((value, index): Rule => {
    const node = list instanceof JsonArrayNode ? list.elements[index] : list;
    const label = `rule ${index + 1}: `;
    const { match, notMatch, argv, ...rest } = read(ruleSchema, value, node, label);
    const rule = { number: index + 1, ...rest, argv: argv.map((each) => expandHome(each, home)) };
    const hitOf = (example: string | string[]): boolean | undefined => {
      const calls = callsOf(typeof example === "string" ? ["sh", "-c", example] : example, { home, aliases: () => [] });
      return new RuleSet([rule]).strictest(calls, undefined)?.certain;
    };
    const missed = match.find((example) => hitOf(example) === undefined);
    if (missed !== undefined) throw broken(node, `${label}it does not match its example ${JSON.stringify(missed)}`);
    const caught = notMatch.find((example) => hitOf(example) !== undefined);
    if (caught !== undefined) throw broken(node, `${label}it matches its notMatch example ${JSON.stringify(caught)}`);
    return rule;
  });
  return new RuleSet(rules);
}

/** This parser knows places, but refuses some valid JSON5: a line separator in a string, or a bare key such as `for`. */
function treeOf(text: string, path: string): JsonObjectNode {
  try {
    return JsonParser.parse(text.replace(/[\u2028\u2029]/g, " "), JsonObjectNode);
  } catch (error) {
    if (!(error instanceof JsonParseError)) throw error;
    const { line, column } = error.location.start;
    const problem = `this is not part of a rule. The keys are ${KEYS.join(", ")}`;
    throw new Failure("invalid_file", `${path} at line ${line}, column ${column}: ${problem}. ${ADVICE}`);
  }
}

/** The key that the owner means, in any letter case. */
export function knownKey(typed: string): string {
  return KEYS.find((key) => key.toLowerCase() === typed.trim().toLowerCase()) ?? typed;
}
