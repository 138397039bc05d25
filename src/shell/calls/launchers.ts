import { type Program, programOf, tableName, takesValue } from "../programs.ts";
import { ANY_WORDS, fitOf, type Term } from "./term.ts";

/** Something that a program goes on to run. A `doubtful` one rests on a guess about the program's options. */
export type Launched =
  { words: readonly Term[]; doubtful?: boolean } | { code: Term } | { directory: Term } | { setting: Term };

/** More letters than a program has options. */
const MAX_GROUP = 64;

const UNKNOWN: Launched = { words: [ANY_WORDS] };
const READS_INPUT: Launched = { words: [{ text: "sh" }] };

/** As `eval` joins its arguments. */
function joinedCode(words: readonly Term[]): Term {
  const open = words.findIndex((word) => word.gap);
  const text = words.slice(0, open < 0 ? undefined : open + 1).map((word) => word.text);
  return { text: text.join(" "), gap: open < 0 ? undefined : { tail: "", many: false } };
}

function withPlaceholder(words: readonly Term[], placeholder: Term, many: boolean): Term[] {
  if (placeholder.gap) return [ANY_WORDS];
  return words.map((word) => {
    const [text = "", ...rest] = word.text.split(placeholder.text);
    if (rest.length === 0 && !word.gap) return word;
    return { text, gap: { tail: word.gap ? "" : (rest.at(-1) ?? ""), many: many || word.gap?.many === true } };
  });
}

function* launchedByFind(args: readonly Term[]): Iterable<Launched> {
  const ends = (word: Term, index: number): boolean =>
    !word.gap && (word.text === ";" || (word.text === "+" && args[index - 1]?.text === "{}"));
  const lastEnd = args.findLastIndex((word) => fitOf(";", word) !== "no" || word.text === "+");
  for (let index = 0; index < args.length; index++) {
    const word = args[index] ?? ANY_WORDS;
    if (["-exec", "-execdir", "-ok", "-okdir"].every((action) => fitOf(action, word) === "no")) continue;
    if (word.gap?.many) yield UNKNOWN;
    if (index >= lastEnd) return;
    let end = index + 1;
    while (end < args.length && !ends(args[end] ?? word, end)) end++;
    const words = withPlaceholder(args.slice(index + 1, end), { text: "{}" }, args[end]?.text === "+");
    yield { words, doubtful: word.gap !== undefined };
    // A word that is not known may be the ";".
    if (!word.gap) while (index < end && !args[index + 1]?.gap?.many && fitOf(";", args[++index] ?? word) === "no");
  }
}

/** The command as the wrapper hands it on. */
function handedOn(name: string, words: readonly Term[], options: ReadonlyMap<string, Term>): Launched {
  if (name === "watch" && !options.has("x")) return { code: joinedCode(words) };
  if (name === "xargs" && words.length > 0) {
    const placeholder = options.get("I") ?? options.get("J") ?? options.get("i") ?? options.get("--replace");
    if (!placeholder) return { words: [...words, ANY_WORDS] };
    const mark = placeholder.text || placeholder.gap ? placeholder : { text: "{}" };
    return { words: [...withPlaceholder(words, mark, options.has("J")), ANY_WORDS] };
  }
  const [program, ...args] = words;
  if (!program) return /^(sudo|doas)$/.test(name) && (options.has("s") || options.has("i")) ? READS_INPUT : { words };
  const { packages, takesText } = programOf(name);
  if (takesText && (/[\s;&|]/.test(program.text) || args.some(({ text }) => /^(&&?|\|\|?|;)$/.test(text))))
    return { code: joinedCode(words) };
  // hatch names an environment before the command, as in `test:pytest`.
  const text = name === "hatch" ? program.text.slice(program.text.indexOf(":") + 1) : program.text;
  const version = packages ? text.indexOf("@", text.lastIndexOf("/") + 2) : -1;
  return { words: [{ ...program, text: version < 0 ? text : text.slice(0, version) }, ...args] };
}

/** `nix run nixpkgs#hello -- a` runs the package's program, which as a rule has its name. */
function* launchedByNixRun(args: readonly Term[]): Iterable<Launched> {
  const dashes = args.findIndex(({ text }) => text === "--");
  const own = dashes < 0 ? args : args.slice(0, dashes);
  const start = own.findIndex(({ text, gap }) => gap || /[#:]/.test(text));
  const source = own[start];
  if (!source) return;
  const program = source.gap ? ANY_WORDS : { text: source.text.split(/[#/.]/).at(-1) ?? "" };
  yield { words: [program, ...args.slice(start + 1).filter((word) => word !== args[dashes])] };
}

/** The place of a "--" that only options and their possible values come before. */
function dashesAfterOptions(args: readonly Term[], from: number): number | undefined {
  for (let index = from; index < args.length; index++) {
    if (args[index]?.text === "--") return index;
    if (!args[index]?.text.startsWith("-") && !args[index - 1]?.text.startsWith("-")) return undefined;
  }
  return undefined;
}

function* launchedByWrapper(name: string, args: readonly Term[], grammar: Program): Iterable<Launched> {
  const options = new Map<string, Term>();
  let { operands = 0, after } = grammar;
  let optionsEnded = false;
  let guessing = false;
  let index = 0;
  for (; index < args.length; index++) {
    const word = args[index] ?? ANY_WORDS;
    const { text, gap } = word;
    const attached = (start: number): Term => ({ ...word, text: text.slice(start) });
    const valueFrom = (start: number): Term =>
      start < text.length || gap ? attached(start) : (args[++index] ?? { text: "" });
    if (gap?.many) return yield UNKNOWN;

    if (!optionsEnded && !after && grammar.command?.test(text)) return yield { words: args.slice(index + 1) };
    const code = !optionsEnded && grammar.code?.exec(text);
    const split = name === "env" && /^(-[iv0]*S|--s[\w-]*=?)/.exec(text);
    if (code) return yield { code: valueFrom(code[0].length) };
    if (split) {
      const line = valueFrom(split[0].length);
      if (line.gap || /[\\$'"#]/.test(line.text)) yield UNKNOWN;
      const words = line.text.replace(/['"]/g, "").split(/\s+/).filter(Boolean);
      return yield { words: [{ text: name }, ...words.map((each) => ({ text: each })), ...args.slice(index + 1)] };
    }
    if (text === "--" && !gap) optionsEnded = true;
    else if (text.startsWith("--") && !optionsEnded) {
      const [option = ""] = text.split("=");
      const hasValue = option !== text || takesValue(grammar, option);
      options.set(option, hasValue ? valueFrom(option.length + 1) : { text: "" });
      guessing ||= !hasValue && !grammar.switches?.test(option);
    } else if (text.startsWith("-") && !optionsEnded) {
      const known = takesValue(grammar, text);
      guessing ||= gap !== undefined || (grammar.loose === true && !known) || text.length > MAX_GROUP;
      for (const [place, letter] of [...text.slice(0, MAX_GROUP)].entries()) {
        const valued = takesValue(grammar, `-${letter}`);
        options.set(letter, valued ? valueFrom(place + 1) : attached(place + 1));
        if (valued) break;
      }
    } else if (after) {
      if (after.test(text) || (gap && text === "")) after = undefined;
      else if (!grammar.skips?.test(text)) {
        // pnpm and yarn take a word that is none of their commands for a package's program.
        if (grammar.subcommands?.has(text) === false && !gap) yield { words: args.slice(index), doubtful: true };
        if (options.size === 0) return;
      }
    } else if (text.includes("=") && /^(env|sudo|cross-env.*)$/.test(name)) yield { setting: word };
    else if (!optionsEnded && grammar.skips?.test(text)) continue;
    else if (operands > 0 || (name === "su" && !optionsEnded)) {
      guessing ||=
        gap !== undefined && text === "" && args[index + 2] !== undefined && /^\d/.test(args[index + 1]?.text ?? "");
      operands--;
    } else break;
  }
  if (after || (name === "command" && (options.has("v") || options.has("V")))) return;
  const directory = options.get("--chdir") ?? options.get(name === "sudo" ? "D" : "C");
  if (directory) yield { directory };
  yield name === "su" ? READS_INPUT : handedOn(name, args.slice(index), options);
  // Nothing is left to guess when the command comes straight after "--".
  const marked = args[index - 1]?.text === "--" && grammar.after !== undefined && !grammar.operands;
  if ((!guessing || marked) && name !== "setarch") return;
  const dashes = optionsEnded || grammar.starts !== "launcher" ? undefined : dashesAfterOptions(args, index + 1);
  if (dashes !== undefined) yield handedOn(name, args.slice(dashes + 1), options);
  for (index++; index < (dashes ?? args.length); index++)
    yield { ...handedOn(name, args.slice(index), options), doubtful: true };
}

/** What a wrapper, or a shell's own command, runs or changes besides itself. */
export function* launchedBy(path: string, args: readonly Term[]): Iterable<Launched> {
  const [name, program] = [tableName(path), programOf(path)];
  const operands = args[0]?.text === "--" ? args.slice(1) : args;
  if (name === "nix" && args.some(({ text }) => text === "run")) yield* launchedByNixRun(args);
  if (program.starts) yield* launchedByWrapper(name, args, program);
  else if (name === "find") yield* launchedByFind(args);
  else if (name === "eval") yield { code: joinedCode(operands) };
  else if (name === "trap") yield { code: joinedCode(operands.slice(0, 1)) };
  else if (name === "cd" || name === "pushd") yield { directory: args.at(-1) ?? { text: "~" } };
  else if (/^(export|declare|typeset|local|readonly)$/.test(name)) for (const setting of args) yield { setting };
  else if (name === "alias") {
    for (const { text, gap } of args.filter((arg) => arg.gap || arg.text.includes("=")))
      yield { code: { text: `${text.slice(text.indexOf("=") + 1)} "$@"`, gap } };
  } else if (name.startsWith("git-")) yield { words: [{ text: "git" }, { text: name.slice("git-".length) }, ...args] };
  else if (name === "parallel" || name === "emulate") yield UNKNOWN;
  else if (/^(hash|mapfile|readarray|compgen)$/.test(name) && args.some(({ text }) => /^-\w*[pC]/.test(text)))
    yield UNKNOWN;
}
