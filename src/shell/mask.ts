// Takes credentials and the values of variables out of a command that is to be stored or listed, and leaves what it runs readable.
import { basename } from "node:path";
import { forEachChild, type SyntaxNode } from "unbash";
import { isSecretName, MASK, maskSecrets } from "../base/secrets.ts";
import { commandText } from "./command.ts";
import { maskCredentialOptions } from "./credentials.ts";
import { isShell } from "./programs.ts";
import { Budget, MAX_STEPS, shellTree } from "./tree.ts";

const MAX_DEPTH = 4;
/** Of a command that is stored or listed. Only what is kept is parsed, so a huge command costs no more than a long one. */
const MAX_KEPT = 4000;
/** A secret that the cut would halve must still be recognised. */
const READ_PAST_CUT = 1000;
const CUT = "... (truncated)";

const ASSIGNMENT = /^([A-Za-z_]\w*)\+?=/;
/** After one of these, a name in lower case is a variable too. Elsewhere it is an operand, as in `dd of=disk`. */
const SETS_VARIABLES = /^(g?env|cross-env|export|declare|typeset|local|readonly|sudo|doas|-e|--env|--setenv)$/;
const TAKES_SHELL_TEXT = /^(-[a-zA-Z]*[cS]|--command|--run|--split-string|eval)$/;
const ATTACHED = /^(--(?:split-string|command|env|setenv)=|-[a-z]{0,8}?[Se](?=\w+=))(.*)$/s;
/** A whole word that is a setting or a header. */
const NAMED_VALUE = /^(?:--header=|-H)?([\w./:-]+?)(=|: *(?:(?:basic|bearer|token) +)?)(?=\S)/i;

const VALUE = String.raw`(?!\*\*\*)(?:\\?"[^"]*"?|'[^']*'?|\\.|[^\s"'\\])+`;
const ANY_NAME = new RegExp(String.raw`(?<![\w-])(?!security=|ask=)([A-Za-z_]\w*\+?=)${VALUE}`, "gs");
const UPPER_CASE_NAME = new RegExp(String.raw`(?<![\w-])([A-Z_][A-Z\d_]*\+?=)${VALUE}`, "gs");
const LOOSE_WORD = /(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|()`"',[\]])+|[;&|\n]/g;

/** For text that is no command line but may hold some, such as a here-document. */
export function maskProse(text: string): string {
  const words = (text.match(LOOSE_WORD) ?? []).map((word) => word.replace(/["']/g, ""));
  const masked = maskCredentialOptions(words);
  let index = -1;
  return maskSecrets(
    text.replace(LOOSE_WORD, (word) => {
      const quote = /^["']/.exec(word)?.[0] ?? "";
      if (masked[++index] !== words[index]) return quote + masked[index] + quote;
      return quote && word.endsWith(quote) && /\s/.test(word) ? quote + maskProse(word.slice(1, -1)) + quote : word;
    }),
  );
}

/** For messages, and for shell text that cannot be parsed. */
export function maskBluntly(text: string): string {
  return maskProse(text).replace(ANY_NAME, `$1${MASK}`);
}

function maskWord(word: string, previous: string, depth: number, budget: Budget): string {
  const [head, name = "", separator] = NAMED_VALUE.exec(word) ?? [];
  // A form, as in `token=a&page=2`, has several values. So has shell text.
  const isOneValue =
    name.startsWith("-") ||
    !(/&\w+=|\n/.test(word) || (separator === "=" && /\s/.test(word) && !previous.startsWith("-")));
  if (head && isSecretName(name) && isOneValue) return head + MASK;
  // Text with spaces may be a command for `ssh`, or anything else.
  const isJson = /^\s*[[{]\s*["{[]/.test(word);
  if (/\s/.test(word) && !isJson) return maskSecrets(maskShellText(word, depth + 1, budget));
  return maskProse(word).replace(UPPER_CASE_NAME, `$1${MASK}`);
}

export function maskWords(words: readonly string[], depth = 0, budget = new Budget(MAX_STEPS / 8)): string[] {
  let assigning = false;
  return maskCredentialOptions(words).map((word, index) => {
    const previous = words[index - 1] ?? "";
    assigning ||= SETS_VARIABLES.test(basename(previous));
    if (TAKES_SHELL_TEXT.test(previous) && /[\s;&|]/.test(word)) {
      const masked = maskShellText(word, depth + 1, budget);
      // For `git -c` or `python -c` it is other text.
      return words.slice(0, index).some(isShell) ? masked : maskSecrets(masked);
    }
    const [, flag, attached] = ATTACHED.exec(word) ?? [];
    if (flag && attached) {
      const isVariable = /(e|env=)$/.test(flag);
      return flag + (isVariable ? attached.replace(/=.*/s, `=${MASK}`) : maskShellText(attached, depth + 1, budget));
    }
    const [head, name = ""] = ASSIGNMENT.exec(word) ?? [];
    if (head && (assigning || index === 0 || name === name.toUpperCase())) return head + MASK;
    return maskWord(word, previous, depth, budget);
  });
}

function substitutionsIn(node: SyntaxNode): string[] {
  if (node.type === "CommandExpansion" || node.type === "ProcessSubstitution") return [node.text];
  const found: string[] = [];
  forEachChild(node, (child) => void found.push(...substitutionsIn(child)));
  return found;
}

/** Its substitutions are masked on their own. */
function plainValue(node: SyntaxNode): string {
  return node.type === "Word"
    ? substitutionsIn(node).reduce((value, text) => value.replace(text, () => "$_"), node.value)
    : "";
}

/** Here-documents, comments and redirections are no commands, but may hold secrets all the same. */
function maskBetweenWords(text: string): string {
  return /\w/.test(text) ? maskProse(text).replace(UPPER_CASE_NAME, `$1${MASK}`) : text;
}

export function maskShellText(source: string, depth = 0, budget = new Budget(MAX_STEPS / 8)): string {
  const tree = depth > MAX_DEPTH ? undefined : shellTree(source, budget);
  if (!tree) return maskBluntly(source);
  const edits = new Map<SyntaxNode, string>();
  let [masked, copied, understood] = ["", 0, true];

  /** A value may hide, but not a command that computes it. */
  const substitutions = (node: SyntaxNode): string =>
    substitutionsIn(node)
      .map((text) =>
        text.replace(
          /^(`|.\()(.*)(.)$/s,
          (_, open, inner, end) => open + maskShellText(inner, depth + 1, budget) + end,
        ),
      )
      .join("");
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Script" && node.errors?.length) understood = false;
    if (node.type === "Command" && node.name) {
      const nodes = [node.name, ...node.args];
      const values = nodes.map(plainValue);
      maskWords(values, depth, budget).forEach((value, index) => {
        const word = nodes[index];
        if (!word) return;
        if (value !== values[index]) edits.set(word, commandText([value]) + substitutions(word));
        else if (word.type === "Word" && word.value === value) edits.set(word, word.text);
      });
    }
    const edit =
      node.type === "Assignment" ? node.text.replace(/=.*/s, `=${MASK}`) + substitutions(node) : edits.get(node);
    if (edit === undefined) {
      forEachChild(node, visit);
    } else if ("text" in node && node.pos >= copied && source.slice(node.pos, node.end) === node.text) {
      masked += maskBetweenWords(source.slice(copied, node.pos)) + edit;
      copied = node.end;
    } else if (!("text" in node) || edit !== node.text) understood = false;
  };
  visit(tree);
  masked += maskBetweenWords(source.slice(copied));
  return understood ? masked : maskBluntly(masked);
}

/** The start of a text, masked and marked if there was more. */
export function maskedStart(text: string, limit: number, mask = maskShellText, cut = CUT): string {
  const masked = mask(text.slice(0, limit + READ_PAST_CUT));
  const isWhole = masked.length <= limit && text.length <= limit + READ_PAST_CUT;
  return (isWhole ? masked : masked.slice(0, limit) + cut).toWellFormed();
}

/** A command's display form, fit to be stored or listed. */
export function maskedText(argv: readonly string[], limit = MAX_KEPT, cut = CUT): string {
  const words: string[] = [];
  let room = limit + READ_PAST_CUT;
  for (const word of argv) {
    if (room > 0) words.push(word.slice(0, room));
    room -= word.length + 1;
    if (room < -1) break;
  }
  const text = commandText(maskWords(words));
  return (text.length <= limit && room >= -1 ? text : text.slice(0, limit) + cut).toWellFormed();
}
