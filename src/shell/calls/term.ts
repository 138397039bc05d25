import { matchesGlob } from "../../base/glob.ts";

/** A word as a program will receive it, as far as that can be told. */
export interface Term {
  /** With a gap, only what comes before it. */
  readonly text: string;
  /** A part that is known only at run time. With `many`, the term stands for any number of such words. */
  readonly gap?: { readonly tail: string; readonly many: boolean };
}

export const ANY_WORDS: Term = { text: "", gap: { tail: "", many: true } };

export type Fit = "yes" | "maybe" | "no";

export function bestFit(a: Fit, b: Fit): Fit {
  return a === "yes" || b === "no" ? a : b;
}

export function worstFit(a: Fit, b: Fit): Fit {
  return a === "no" || b === "yes" ? a : b;
}

export function termsOf(argv: readonly string[]): Term[] {
  return argv.map((text) => ({ text }));
}

function matchesWord(pattern: string, text: string): boolean {
  if (pattern.includes("?")) return matchesGlob(pattern.replaceAll("*", "**"), text);
  if (!pattern.includes("*")) return pattern === text;
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop() ?? "";
  if (!text.startsWith(head) || !text.endsWith(tail)) return false;
  let at = head.length;
  for (const literal of middle) {
    at = text.indexOf(literal, at);
    if (at < 0) return false;
    at += literal.length;
  }
  return at <= text.length - tail.length;
}

/** Unlike in an allowlist entry, `*` crosses "/": an argument need not be a path. */
export function fitOf(pattern: string, { text, gap }: Term): Fit {
  if (!gap) return matchesWord(pattern, text) ? "yes" : "no";
  if (/^\*+$/.test(pattern) && !gap.many) return "yes";
  const [head = "", ...rest] = pattern.split(/[*?]/);
  const tail = rest.at(-1) ?? head;
  const wild = rest.length > 0;
  const starts = head.startsWith(text) || (wild && text.startsWith(head));
  const ends = tail.endsWith(gap.tail) || (wild && gap.tail.endsWith(tail));
  return starts && ends ? "maybe" : "no";
}
