// Takes the values of variables out of a command that is to be recorded, and leaves what it runs readable.
import { basename } from "node:path";
import { forEachChild, type SyntaxNode } from "unbash";
import { commandText } from "./command.ts";
import { shellTree } from "./tree.ts";

const MASK = "***";
const MAX_DEPTH = 4;

const ASSIGNMENT = /^([A-Za-z_]\w*)\+?=/;
/** After one of these, a name in lower case is a variable too. Elsewhere it is an operand, as in `dd of=disk`. */
const SETS_VARIABLES = /^(g?env|export|declare|typeset|local|readonly|sudo|doas|-e|--env|--setenv)$/;
const TAKES_SHELL_TEXT = /^(-[a-zA-Z]*[cS]|--command|--split-string|eval)$/;
const ATTACHED = /^(--(?:split-string|command|env|setenv)=|-[a-z]*?[Se](?=\w+=))(.*)$/s;

const VALUE = String.raw`(?!\*\*\*)(?:\\?"[^"]*"?|'[^']*'?|\\.|[^\s"'\\])+`;
const ANY_NAME = new RegExp(String.raw`(?<![\w-])(?!security=|ask=)([A-Za-z_]\w*\+?=)${VALUE}`, "gs");
const UPPER_CASE_NAME = new RegExp(String.raw`(?<![\w-])([A-Z_][A-Z\d_]*\+?=)${VALUE}`, "gs");

/** For prose, and for shell text that cannot be parsed. */
export function maskBluntly(text: string): string {
  return text.includes("=") ? text.replace(ANY_NAME, `$1${MASK}`) : text;
}

export function maskWords(words: readonly string[], depth = 0): string[] {
  let assigning = false;
  return words.map((word, index) => {
    const previous = words[index - 1] ?? "";
    assigning ||= SETS_VARIABLES.test(basename(previous));
    if (!word.includes("=")) return word;
    if (TAKES_SHELL_TEXT.test(previous) && /\s/.test(word)) return maskShellText(word, depth + 1);
    const [, flag, attached] = ATTACHED.exec(word) ?? [];
    if (flag && attached) {
      return (
        flag + (/(e|env=)$/.test(flag) ? attached.replace(/=.*/s, `=${MASK}`) : maskShellText(attached, depth + 1))
      );
    }
    const [head, name = ""] = ASSIGNMENT.exec(word) ?? [];
    if (head && (assigning || index === 0 || name === name.toUpperCase())) return head + MASK;
    return /\s/.test(word) ? maskShellText(word, depth + 1) : word.replace(UPPER_CASE_NAME, `$1${MASK}`);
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

export function maskShellText(source: string, depth = 0): string {
  if (!source.includes("=")) return source;
  const tree = depth > MAX_DEPTH ? undefined : shellTree(source);
  if (!tree) return maskBluntly(source);
  const edits = new Map<SyntaxNode, string>();
  let [masked, copied, understood] = ["", 0, true];

  /** A value may hide, but not a command that computes it. */
  const substitutions = (node: SyntaxNode): string =>
    substitutionsIn(node)
      .map((text) =>
        text.replace(/^(`|.\()(.*)(.)$/s, (_, open, inner, end) => open + maskShellText(inner, depth + 1) + end),
      )
      .join("");
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Script" && node.errors?.length) understood = false;
    if (node.type === "Command" && node.name) {
      const nodes = [node.name, ...node.args];
      const values = nodes.map(plainValue);
      maskWords(values, depth).forEach((value, index) => {
        const word = nodes[index];
        if (!word || value === values[index]) return;
        edits.set(word, commandText([value]) + substitutions(word));
      });
    }
    const edit =
      node.type === "Assignment" ? node.text.replace(/=.*/s, `=${MASK}`) + substitutions(node) : edits.get(node);
    if (edit === undefined) {
      forEachChild(node, visit);
    } else if ("text" in node && node.pos >= copied && source.slice(node.pos, node.end) === node.text) {
      masked += source.slice(copied, node.pos) + edit;
      copied = node.end;
    } else understood = false;
  };
  visit(tree);
  masked += source.slice(copied);
  // Here-documents and comments are not commands, but may assign all the same.
  return understood ? masked.replace(UPPER_CASE_NAME, `$1${MASK}`) : maskBluntly(masked);
}

/** A command's display form, fit to be stored or listed. */
export function maskedText(argv: readonly string[]): string {
  return commandText(maskWords(argv));
}
