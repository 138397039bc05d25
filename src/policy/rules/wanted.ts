// What the words of a rule ask for.
import { readOptions } from "../../shell/calls/options.ts";
import { termsOf } from "../../shell/calls/term.ts";

/** Each doubles the ways to read a rule. */
const MAX_OPEN_OPTIONS = 4;

export interface WantedOption {
  /** One option's name, or a glob for a whole word. */
  readonly name: string;
  readonly value?: string;
}

export interface Wanted {
  /** In order, from the first. */
  readonly operands: readonly string[];
  /** Anywhere before "--". */
  readonly options: readonly WantedOption[];
  /** The options that have a value here, though the table does not say that they take one. */
  readonly valued: readonly string[];
}

export function isGlob(pattern: string): boolean {
  return /[*?]/.test(pattern);
}

function readRule(program: string, patterns: readonly string[], valued: readonly string[]): Wanted {
  // A glob such as "-*r*" stands for a word, and is no group of options.
  const globs = patterns.map((word) => word.startsWith("-") && isGlob(word.split("=")[0] ?? ""));
  const words = patterns.map((word, at) => (globs[at] ? "--*=" : word));
  const { options, roles, end } = readOptions(program, termsOf(words), valued);
  // Of a word that may be no group, only the whole is asked for.
  const wholeWords = new Set(options.filter(({ name }) => name.length > 2).map(({ at }) => at));
  const wanted = options
    .filter(({ at }) => roles[at] !== "operand")
    .filter(({ at, name }) => name.length > 2 || !wholeWords.has(at))
    .flatMap(({ at, name, parts, value }): WantedOption[] => {
      if (globs[at]) return [{ name: patterns[at] ?? "" }];
      return (
        parts?.map((part) => ({ name: part })) ?? [
          { name, value: value && (roles[at + 1] === "value" ? patterns[at + 1] : value.text) },
        ]
      );
    });
  const unknown = readOptions(program, termsOf(words)).options.filter((option) => option.valued === undefined);
  return {
    operands: patterns.filter((_, at) => roles[at] === "operand" || at === end),
    options: wanted,
    valued: wanted
      .filter(({ name, value }) => value !== undefined && unknown.some((each) => each.name === name))
      .map(({ name }) => name),
  };
}

/** Every way to read a rule's words: in `tool --env prod`, `prod` may be the option's value or an operand. */
export function wantedBy(program: string, words: readonly string[]): Wanted[] {
  // In `curl -d -k` the author names two options, and leaves the value of the first open.
  const written = readOptions(program, termsOf(words)).roles;
  const patterns = words.flatMap((word, at) =>
    written[at] === "value" && /^--?[a-z][\w-]*$/i.test(word) ? ["*", word] : word,
  );
  const { options, roles } = readOptions(program, termsOf(patterns));
  const open = patterns.flatMap((word, at) =>
    roles[at] === "open" && roles[at + 1] === "operand" && !isGlob(word)
      ? (options.findLast((option) => option.at === at)?.name ?? [])
      : [],
  );
  const choices = open
    .slice(0, MAX_OPEN_OPTIONS)
    .reduce<string[][]>((sets, name) => sets.flatMap((set) => [set, [...set, name]]), [[]]);
  return choices.map((valued) => readRule(program, patterns, valued));
}
