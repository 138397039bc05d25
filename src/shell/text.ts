import { type CommandArgument, forEachChild, type SyntaxNode } from "unbash";
import { shellTree } from "./tree.ts";
import type { Word } from "./word.ts";

export interface ShellText {
  /** Every simple command in the text, also inside conditionals and substitutions, in order. */
  commands: Word[][];
  /** Why the commands are not all that the text does. */
  unreadable?: string;
}

/** Each one costs a search of PATH and of the allowlist. */
const MAX_COMMANDS = 1000;

const UNREADABLE: Partial<Record<SyntaxNode["type"], string>> = {
  Assignment: "a variable assignment",
  Redirect: "a redirection",
  HereDoc: "a here-document",
  HereString: "a here-string",
  Subshell: "a subshell",
  BraceGroup: "a group",
  Function: "a function",
};

const PLAIN_STRUCTURE: ReadonlySet<SyntaxNode["type"]> = new Set([
  "Script",
  "Statement",
  "AndOr",
  "Pipeline",
  "Negation",
  "Time",
  "Command",
]);

/** An escape or a quotation that every POSIX shell reads alike and that expands nothing. */
const INERT_QUOTING = /\\[^\n]|'[^']*'|"(?:[^"\\$`]+(?![^"\\$`])|\\[^\n]|\$(?=["\s]))*"/g;

/** Judged on the source text as well as the tree, because dash, zsh and ksh expand things that bash does not. */
function expansionOf(source: string): Word["expansion"] {
  const unquoted = source.replace(INERT_QUOTING, "_");
  if (/[`'"\\()<>]|\$./s.test(unquoted)) return "unknown";
  const braces = unquoted.includes("{") && /,|\.\./.test(unquoted);
  if (braces || /[*?]|\[.|^=.|[=:]~/s.test(unquoted)) return "pattern";
  if (!unquoted.startsWith("~")) return "none";
  return source.startsWith("~/") ? "home" : "pattern";
}

function toWord(node: CommandArgument): Word {
  const span = [node.pos, node.end] as const;
  if (node.type === "Assignment") return { value: node.text, expansion: "unknown", span };
  return { value: node.value, expansion: expansionOf(node.text), span };
}

/** Reads the text that follows a shell's `-c`. */
export function readShellText(source: string): ShellText {
  const tree = shellTree(source);
  if (!tree) return { commands: [], unreadable: "too many parts or levels" };
  const text: ShellText = { commands: [] };
  if (/\\\r?\n/.test(source)) text.unreadable = "a continued line";

  const visit = (node: SyntaxNode, inWord: boolean): void => {
    if (node.type === "Script" && node.errors?.length) text.unreadable ??= "a syntax error";
    else if (node.type === "Statement" && node.background) text.unreadable ??= "a background job";
    else if (node.type === "Negation" && /^!\s+!\s/.test(source.slice(node.pos)))
      text.unreadable ??= "a double negation";
    // dash starts the program of that name, and zsh takes an option for the command.
    else if (node.type === "Time" && !/^time[ \t]+(?![-!\s]|time\s)/.test(source.slice(node.pos)))
      text.unreadable ??= "a use of time that shells read differently";
    else if (node.type === "Command" && node.name) {
      const words = [node.name, ...node.args].map(toWord);
      text.commands.push(words);
      if (words.some((word) => word.expansion === "unknown")) text.unreadable ??= "a variable or a substitution";
    } else if (!inWord && node.type !== "Word" && !PLAIN_STRUCTURE.has(node.type)) {
      text.unreadable ??= UNREADABLE[node.type] ?? "a compound command";
    }
    forEachChild(node, (child) => visit(child, inWord || node.type === "Word"));
  };
  visit(tree, false);
  if (text.commands.length > MAX_COMMANDS) return { commands: [], unreadable: `more than ${MAX_COMMANDS} commands` };
  if (text.commands.length === 0) text.unreadable ??= "no command";
  return text;
}
