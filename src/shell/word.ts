import { posix } from "node:path";
import type { Term } from "./calls/term.ts";

/** One argument of a command, from an argv or from inside a shell's command text. */
export interface Word {
  readonly value: string;
  /** What a shell still does to it: nothing, a leading `~/`, a glob or braces, or a variable or substitution. */
  readonly expansion: "none" | "home" | "pattern" | "unknown";
  /** Where it stands in the command text that holds it. */
  readonly span?: readonly [start: number, end: number];
  /** What is known of the arguments that it becomes. Absent where `value` is all there is to it. */
  readonly terms?: readonly Term[];
  /** The words inside this one, in order, when it is a shell's command text. */
  inner?: readonly Word[];
}

export function valuesOf(words: readonly Word[]): string[] {
  return words.map((word) => word.value);
}

export function isLiteral({ expansion }: Word): boolean {
  return expansion === "none" || expansion === "home";
}

export function isComputed({ expansion }: Word): boolean {
  return expansion === "unknown";
}

/** Lower-cased, because macOS finds `SUDO` as readily as `sudo`. */
export function programName(path: string): string {
  return posix.basename(path).toLowerCase();
}

export function shellQuote(text: string): string {
  return /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The word's value with the given words replaced, however deep in a command text they lie. */
export function rewritten(word: Word, replacements: ReadonlyMap<Word, string>): string {
  const replacement = replacements.get(word);
  if (replacement !== undefined) return replacement;
  let text = "";
  let copiedTo = 0;
  for (const inner of word.inner ?? []) {
    const value = rewritten(inner, replacements);
    if (value === inner.value || !inner.span) continue;
    text += word.value.slice(copiedTo, inner.span[0]) + shellQuote(value);
    copiedTo = inner.span[1];
  }
  return text + word.value.slice(copiedTo);
}
