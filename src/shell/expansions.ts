// Which expansions every shell reads alike, and performs without assigning or evaluating anything.
// They are judged on the source text as well as the tree, because dash, zsh and ksh expand things that bash does not.
import type { HereDocBody, Word as WordNode, WordPart } from "unbash";
import type { Dialect } from "./dialect.ts";
import type { Word } from "./word.ts";

/** An escape or a quotation that expands nothing. */
const INERT_QUOTING = /\\[^\n]|'[^']*'|"(?:[^"\\$`]+(?![^"\\$`])|\\[^\n]|\$(?=["'\s|)/.,\\]))*"/g;
/** A variable, its length, a default or a trimmed end. No subscript, slice, indirection or `=`. */
const PLAIN_PARAMETER =
  /^\$\{#?(\w+|[@*?#])((:?[-+?]|##?|%%?)([\w./*?:@,~ -]|\$\w+(?![\w:])|\$\{\w+\}|"[\w./ -]*")*)?\}$/;
/** A default such as `<unset>` or `(none)`, which is mere text only between double quotes. */
const BRACKETED_DEFAULT = /^\$\{\w+:?[-+](<[\w -]+>|\([\w -]+\))\}$/;
/** With a name in it, arithmetic evaluates that variable's content. */
const PLAIN_ARITHMETIC = /^\$\(\([\d\s+*/%()-]*\)\)$/;
/** From Z to a, bash passes a backtick, and then acts on it. */
const MIXED_RANGE = /\{([A-Z]\.\.[a-z]|[a-z]\.\.[A-Z])/;

export function withoutQuoted(source: string): string {
  return source.replace(INERT_QUOTING, "_");
}

/** Whether counting quotes and brackets ends where the grammar does. */
function countsAlike(substitution: string): boolean {
  if (!/<<|#|\bcase\b/.test(substitution)) return true;
  const comments = substitution.match(/(^|\s)#.*/g) ?? [];
  if (substitution.includes("\\") || comments.some((comment) => /['"`()]/.test(comment))) return false;
  const brackets = substitution.slice("$(".length, -1).replace(/'[^']*'|"[^"$`]*"|`[^`]*`/g, "");
  let depth = 0;
  for (const [char] of brackets.matchAll(/['"`()]/g)) {
    depth += char === "(" ? 1 : -1;
    if (depth < 0 || !"()".includes(char)) return false;
  }
  return depth === 0;
}

/** `following` is the start of the text after it. */
function isPlainExpansion({ type, text }: WordPart, following: string, isQuoted: boolean, dialect: Dialect): boolean {
  switch (type) {
    // zsh takes a subscript or a modifier after a variable without braces, and `$#name` for a length.
    case "SimpleExpansion":
      if (dialect.evaluatesMore && /^:[a-zA-Z&]/.test(following)) return false;
      return !/^[[(]/.test(following) && (/^\$\w/.test(text) || !/^[\w{$#@*?!-]/.test(following));
    case "ParameterExpansion":
      return PLAIN_PARAMETER.test(text) || (isQuoted && BRACKETED_DEFAULT.test(text));
    case "ArithmeticExpansion":
      return PLAIN_ARITHMETIC.test(text);
    // The commands inside are read as all others.
    case "CommandExpansion":
    case "ProcessSubstitution":
      if (text.startsWith("`")) return /^`[^\\"#\n]*`$/.test(text);
      return /^[$<>]\((?!\()/.test(text) && (!dialect.countsBrackets || countsAlike(text));
    default:
      return false;
  }
}

/** The node's text with "_" in the place of each plain expansion. */
function withoutExpansions({ text, parts = [], pos }: WordNode | HereDocBody, dialect: Dialect): string {
  let [result, copied] = ["", 0];
  const unquoted = new Set<WordPart>(parts);
  for (const part of parts.flatMap((each): readonly WordPart[] =>
    each.type === "DoubleQuoted" ? each.parts : [each],
  )) {
    const [start, end] = [part.pos - pos, part.end - pos];
    if (start < copied || text.slice(start, end) !== part.text) continue;
    if (part.type === "ProcessSubstitution" && part.text !== text) continue;
    if (!isPlainExpansion(part, text.slice(end, end + 2), !unquoted.has(part), dialect)) continue;
    result += `${text.slice(copied, start)}_`;
    copied = end;
  }
  return result + text.slice(copied);
}

function hasStrayBrace(text: string): boolean {
  let open = 0;
  for (let at = 0; at < text.length && open >= 0; at++) open += Number(text[at] === "{") - Number(text[at] === "}");
  return open < 0;
}

/** What the shell does to a word. Undefined when that could be more than to compute its value. */
export function expansionOf(word: WordNode, dialect: Dialect): Word["expansion"] | undefined {
  const masked = withoutExpansions(word, dialect);
  const unquoted = withoutQuoted(masked);
  if (/[`'"\\()<>]|\$./s.test(unquoted) || MIXED_RANGE.test(unquoted)) return undefined;
  // zsh ends a group at a "}" that closes nothing in its word.
  if (hasStrayBrace(unquoted)) return undefined;
  if (masked !== word.text) return "unknown";
  const braces = unquoted.includes("{") && /,|\.\./.test(unquoted);
  if (braces || /[*?]|\[.|^=.|[=:]~/s.test(unquoted)) return "pattern";
  if (!unquoted.startsWith("~")) return "none";
  return word.text.startsWith("~/") ? "home" : "pattern";
}

/** For a here-document whose delimiter is not quoted. Shells disagree on a substitution that spans lines there. */
export function isPlainBody(body: HereDocBody, dialect: Dialect): boolean {
  if (body.parts?.some(({ type, text }) => type !== "Literal" && text.includes("\n"))) return false;
  const rest = withoutExpansions(body, dialect).replace(/\\[^\n]/g, "_");
  return !/[`\\]|\$[^\s"'.,)/]/.test(rest);
}
