// Reads a program's arguments as its own option parser would, as far as the table of programs tells.
import { wordSet } from "../../base/word-set.ts";
import { programOf, type Spellings, spellingsOf, takesValue } from "../programs.ts";
import type { Term } from "./term.ts";

/** More letters than a program has options. */
const MAX_GROUP = 64;
/** As in `docker container rm`. */
const MAX_SUBCOMMAND_DEPTH = 2;

export interface Option {
  /** The place of its word among the arguments. */
  readonly at: number;
  /** As it was written, without a value. */
  readonly name: string;
  /** That name, its synonyms, and those of the options that it implies. */
  readonly names: readonly string[];
  /** The options that together are the same as this one. */
  readonly parts?: readonly string[];
  readonly value?: Term;
  /** Whether it takes a value. Absent when that is not known. */
  readonly valued?: boolean;
  /** It is a letter of a word that may be no group of options. */
  readonly doubtful?: boolean;
}

/** An "open" option is one that may take the next word for its value. */
export type Role = "operand" | "option" | "open" | "value";

export interface Reading {
  readonly options: readonly Option[];
  readonly roles: readonly Role[];
  /** The place of "--", or the number of arguments. */
  readonly end: number;
}

type Known = Pick<Option, "names" | "parts" | "valued">;
type Dictionary = ReadonlyMap<string, Known>;

const dictionaries = new Map<Spellings | undefined, Dictionary>();

function dictionaryOf(row: Spellings | undefined): Dictionary {
  const cached = dictionaries.get(row);
  if (cached) return cached;
  const known = new Map<string, Known>();
  for (const entry of row?.options ? wordSet(row.options) : []) {
    const names = entry.replace(/[=?]$/, "").split(",");
    const valued = entry.endsWith("?") ? undefined : entry.endsWith("=");
    for (const name of names) known.set(name, { names, valued });
  }
  for (const [name, others] of Object.entries({ ...row?.implies, ...row?.shorthands })) {
    const own = known.get(name) ?? { names: [name], valued: false };
    const names = [...own.names, ...others.split(" ").flatMap((other) => known.get(other)?.names ?? other)];
    for (const each of own.names) known.set(each, { ...own, names, parts: row?.shorthands?.[name]?.split(" ") });
  }
  dictionaries.set(row, known);
  return known;
}

/** For a program that we do not know: `-rfv` is a group, `-auto-approve` and `-delete` are not, and `-force` may be. */
function groupingOf(text: string): "group" | "doubtful" | "word" {
  const letters = text.slice(1, MAX_GROUP).replace(/(.)\1+/g, "$1");
  if (/^[a-z]{2,}[-_=]/i.test(letters) || (/^[a-z]+$/i.test(letters) && new Set(letters).size < letters.length))
    return "word";
  return /^[a-z\d]{0,4}$/i.test(letters) ? "group" : "doubtful";
}

class OptionReader {
  readonly options: Option[] = [];
  readonly roles: Role[] = [];
  end: number;
  private readonly own: Spellings | undefined;
  private subcommand: Spellings | undefined;
  private operands = 0;

  constructor(
    private readonly program: string,
    private readonly args: readonly Term[],
    private readonly alsoValued: readonly string[],
  ) {
    this.own = spellingsOf(program);
    this.end = args.length;
  }

  read(): void {
    for (let word = this.args[0]; word; word = this.args[this.roles.length]) {
      const at = this.roles.length;
      if (at > this.end || !/^-./s.test(word.text)) this.operand(word, at);
      else if (word.text === "--") {
        this.roles.push(word.gap ? "open" : "option");
        if (!word.gap) this.end = at;
      } else if (word.text.startsWith("--") || this.own?.wholeWords) this.whole(word, at);
      else this.dashed(word, at);
    }
  }

  private operand({ text }: Term, at: number): void {
    const isValuePerhaps = this.roles.at(-1) === "open";
    this.roles.push("operand");
    if (this.operands < MAX_SUBCOMMAND_DEPTH && text)
      this.subcommand ??= spellingsOf(this.program, text.slice(0, MAX_GROUP));
    if (!isValuePerhaps) this.operands++;
    if (at === 0 && this.own?.bareGroup && /^[a-z]{1,20}$/i.test(text))
      for (const name of Array.from(text, (letter) => `-${letter}`))
        this.options.push({ at, name, ...this.lookUp(name) });
    const implied = text.length > 1 && dictionaryOf(this.subcommand).get(text.charAt(0));
    if (implied) this.options.push({ at, name: text, names: implied.names.slice(1), valued: false });
  }

  private lookUp(name: string): Known {
    const tables = [dictionaryOf(this.subcommand), dictionaryOf(this.own)];
    const other = this.own?.wholeWords && (name.startsWith("--") ? name.slice(1) : `-${name}`);
    let known = tables[0]?.get(name) ?? tables[1]?.get(name);
    if (other) {
      known ??= tables[1]?.get(other);
      known = { ...known, names: [name, other, ...(known?.names ?? [])] };
    } else if (!known && name.startsWith("--")) {
      const longer = tables.flatMap((table) => [...table].filter(([each]) => each.startsWith(name)));
      // A name that ends where a word of a longer one does, as --force in --force-rebase, may well be an option of its own.
      const abbreviated = longer.filter(([each]) => each[name.length] !== "-").map(([, each]) => each);
      // The program refuses an abbreviation that fits several options, so taking it for all of them stops nothing else.
      if (abbreviated.length > 0)
        known = { names: abbreviated.flatMap(({ names }) => names), valued: abbreviated.every(({ valued }) => valued) };
    }
    const names = known?.names ?? [name];
    if (names.some((each) => this.alsoValued.includes(each))) return { names, valued: true };
    if (known?.valued !== undefined) return known;
    const row = programOf(this.program);
    if (this.operands > 0 || row.valued === undefined) return { names };
    // Only for a program that starts no command does the table have every option that takes a value.
    return { names, valued: takesValue(row, name) || (row.starts ? undefined : false) };
  }

  /** Adds the last option of a word. Its value is the rest of the word from `valueStart`, or else may be the next word. */
  private finish(word: Term, option: Option, valueStart?: number): void {
    const attached = valueStart === undefined ? undefined : { ...word, text: word.text.slice(valueStart) };
    const next = !attached && option.valued ? this.args[option.at + 1] : undefined;
    this.options.push({ ...option, value: attached ?? next });
    this.roles.push(!attached && (option.valued === undefined || word.gap) ? "open" : "option");
    if (next) this.roles.push("value");
  }

  private whole(word: Term, at: number): void {
    const equals = word.text.indexOf("=");
    const name = equals < 0 ? word.text : word.text.slice(0, equals);
    const known = word.gap && equals < 0 ? { names: [name] } : this.lookUp(name);
    this.finish(word, { at, name, ...known }, equals < 0 ? undefined : equals + 1);
  }

  private dashed(word: Term, at: number): void {
    const { text } = word;
    const isKnown = this.own || this.subcommand || this.lookUp(text.slice(0, 2)).valued;
    const isWord = /^-\d+$/.test(text) || (text.length > 2 && dictionaryOf(this.own).has(text));
    const grouping = isWord ? "word" : isKnown ? "group" : groupingOf(text);
    if (grouping === "doubtful") this.options.push({ at, name: text, names: [text] });
    if (grouping === "word") this.whole(word, at);
    else this.group(word, at, grouping === "doubtful");
  }

  private group(word: Term, at: number, doubtful: boolean, place = 1): void {
    const name = `-${word.text[place]}`;
    const option = { at, name, ...this.lookUp(name), doubtful: doubtful && place > 1 };
    const next = word.text.charAt(place + 1);
    if (next === "=") this.finish(word, option, place + 2);
    else if (next === "") this.finish(word, option, option.valued && word.gap ? place + 1 : undefined);
    else if (option.valued || place === MAX_GROUP || !/[a-z\d]/i.test(next)) this.finish(word, option, place + 1);
    else {
      this.options.push({ ...option, valued: false });
      this.group(word, at, doubtful, place + 1);
    }
  }
}

/** `alsoValued` names options that are taken to have a value, whatever the table says. */
export function readOptions(program: string, args: readonly Term[], alsoValued: readonly string[] = []): Reading {
  const reader = new OptionReader(program, args, alsoValued);
  reader.read();
  return reader;
}
