import {
  type AndOr,
  type Command,
  type CommandArgument,
  type For,
  forEachChild,
  type HereDoc,
  type Pipeline,
  type Redirect,
  type SyntaxNode,
} from "unbash";
import { expandWord } from "./calls/expansion.ts";
import type { Dialect } from "./dialect.ts";
import { expansionOf, withoutQuoted } from "./expansions.ts";
import type { Hazard } from "./hazard.ts";
import { effectOfRedirect, isPlainHereDoc, namesPlainFile } from "./redirections.ts";
import { shellTree } from "./tree.ts";
import { isHarmlessAssignment, isHarmlessLoopVariable, nameAssigned } from "./variables.ts";
import { isLiteral, type Word } from "./word.ts";

/** The `cd`s that lead from the request's directory to a command's. Undefined when that cannot be foreseen. */
export type Route = readonly Word[] | undefined;

export interface SimpleCommand {
  readonly words: readonly Word[];
  route: Route;
}

export interface ShellText {
  /** Every simple command, also inside conditionals and substitutions. */
  readonly commands: SimpleCommand[];
  readonly hazards: Hazard[];
  /** Each `time`: a keyword to bash, and a program to dash. */
  readonly timers: Word[];
  /** Some program reads from a pipe or a here-document. */
  feedsInput: boolean;
}

/** Each one costs a search of PATH and of the allowlist. */
export const MAX_COMMANDS = 1000;
const MAX_ROUTE = 32;
const MAX_HERE_DOCUMENTS = 100;

const NOT_READ: Partial<Record<SyntaxNode["type"], string>> = {
  Function: "a function",
  TestCommand: "a [[ test",
  ArithmeticCommand: "arithmetic",
  ArithmeticFor: "arithmetic",
  Select: "a select",
  Coproc: "a coprocess",
};

const NOT_FISH = /[$`()<>]|(^|[\s;&|])(\{|if|for|while|until|case|set|export)\s/;

class TextReader {
  readonly text: ShellText = { commands: [], hazards: [], timers: [], feedsInput: false };
  /** The end of the innermost substitution. */
  private scriptEnd: number;
  private hereDocuments = 0;
  /** For each loop variable in force, whether all its values name plain files. */
  private readonly loopFiles = new Map<string, boolean>();
  private readonly quotedBodies: (readonly [start: number, end: number])[] = [];

  constructor(
    private readonly source: string,
    private readonly dialect: Dialect,
    private route: Route,
  ) {
    this.scriptEnd = source.length;
  }

  read(): ShellText {
    const tree = shellTree(this.source);
    if (!tree) this.cannotRead("too many parts or levels");
    else this.visit(tree);
    if (this.dialect.isFish && NOT_FISH.test(withoutQuoted(this.source))) this.cannotRead("syntax of fish");
    // Shells agree on a continued line only between words.
    const isQuoted = (at: number): boolean => this.quotedBodies.some(([start, end]) => at >= start && at < end);
    if (this.source.matchAll(/(?<![ \t])\\\n|\\\r\n/g).some(({ index }) => !isQuoted(index)))
      this.cannotRead("a line continued within a word");
    if (this.text.commands.length === 0 && this.text.hazards.length === 0) this.cannotRead("no command");
    return this.text;
  }

  private visit(node: SyntaxNode): void {
    if (this.text.commands.length > MAX_COMMANDS) return;
    switch (node.type) {
      case "Script":
        if (node.errors?.length || node.source !== undefined) this.cannotRead("a syntax error or nested backticks");
        this.children(node);
        break;
      case "Statement":
        if (node.background) this.note("background", this.source.slice(node.command.pos, node.command.end));
        this.children(node);
        break;
      case "Command":
        this.command(node);
        break;
      case "Pipeline":
        this.pipeline(node);
        break;
      case "AndOr":
        this.chain(node);
        break;
      case "For":
        this.loop(node);
        break;
      case "If":
      case "While":
        this.branching(node);
        break;
      case "Case":
        if (this.dialect.evaluatesMore) this.cannotRead("a case statement");
        this.branching(node);
        break;
      case "Subshell":
        // Joined to a word it is a pattern to zsh, and doubled it may be arithmetic.
        if (!/^(|[\s;&|])\((?!\()/.test(this.source.slice(Math.max(0, node.pos - 1), node.pos + 2)))
          this.cannotRead("a bracket that shells read differently");
        this.inSubshell(node, this.scriptEnd);
        break;
      case "CommandExpansion":
      case "ProcessSubstitution":
        this.inSubshell(node, node.end - 1);
        break;
      case "ParameterExpansion":
        // It was judged with its word. Only the commands in it are left to find.
        if (/[$<>]\(|`/.test(node.text)) this.children(node);
        break;
      case "Word":
        this.word(node);
        break;
      case "Redirect":
        this.redirect(node);
        break;
      case "HereDoc":
        this.hereDocument(node);
        break;
      case "HereString":
        if (node.descriptor) this.cannotRead("this here-string");
        this.text.feedsInput = true;
        this.children(node);
        break;
      default: {
        const what = NOT_READ[node.type];
        if (what) this.cannotRead(what);
        this.children(node);
        break;
      }
    }
  }

  private children(node: SyntaxNode): void {
    forEachChild(node, (child) => this.visit(child));
  }

  private word(node: CommandArgument): Word {
    const span = [node.pos, node.end] as const;
    if (node.type === "Assignment") {
      if (node.index || node.value.type !== "Word") this.cannotRead("an array");
      const { value, expansion } =
        node.value.type === "Word" ? this.word(node.value) : { value: "", expansion: "unknown" as const };
      return { value: `${node.name}${node.append ? "+" : ""}=${value}`, expansion, span };
    }
    const expansion = expansionOf(node, this.dialect);
    if (!expansion) this.cannotRead(`the word ${node.text}`);
    this.children(node);
    const terms = expansion === "none" ? undefined : expandWord(node, undefined);
    return { value: node.value, expansion: expansion ?? "unknown", span, terms };
  }

  private command(node: Command): void {
    for (const item of node.prefix.filter((each) => each.type === "Assignment")) {
      const { value, expansion } = this.word(item);
      if (expansion !== "none" || !isHarmlessAssignment(value)) this.note("sets", nameAssigned(value));
    }
    const words = node.name ? [node.name, ...node.args].map((each) => this.word(each)) : [];
    for (const redirect of node.redirects) this.visit(redirect);
    // zsh runs a pager or cat in the place of a missing command.
    if (!node.name && node.redirects.length > 0) this.cannotRead("a redirection without a command");
    if (words.length > 0) this.text.commands.push({ words, route: this.route });
    if (words[0]?.value !== "cd") return;
    const [, target = { value: "~/", expansion: "home" as const }, surplus] = words;
    const mayFail = node.redirects.some(({ operator }) => operator.startsWith("<"));
    const foreseeable =
      isLiteral(target) && !/^[-+]/.test(target.value) && !surplus && !mayFail && (this.route?.length ?? 0) < MAX_ROUTE;
    this.route = foreseeable ? this.route?.concat(target) : undefined;
  }

  private redirect(node: Redirect): void {
    if (!node.target) {
      this.cannotRead("a syntax error");
      return;
    }
    const target = this.word(node.target);
    const variable = /^"\$\{?(\w+)\}?"$/.exec(node.target.text)?.[1];
    const effect = effectOfRedirect(node, target, this.loopFiles.get(variable ?? "") ?? namesPlainFile(target));
    if (effect && !(effect.kind === "reads" && target.value === "/dev/null")) this.text.hazards.push(effect);
    if (!node.operator.startsWith("&")) return;
    // Where "&" ends the command, a word after the file would be the next one.
    if (this.dialect.lacksAmpRedirect) this.note("background", `the command before ${node.operator}`);
    else if (!/^[ \t]*($|[\n;&|)`])/.test(this.source.slice(node.end, node.end + 80)))
      this.cannotRead(`words after ${node.operator}`);
  }

  private hereDocument(node: HereDoc): void {
    const isRead = ++this.hereDocuments <= MAX_HERE_DOCUMENTS;
    if (!isRead || !isPlainHereDoc(node, this.source, this.scriptEnd, this.dialect))
      this.cannotRead("this here-document");
    else if (node.delimiter?.quoted) this.quotedBodies.push([node.body.pos, node.body.end]);
    this.text.feedsInput = true;
    this.children(node);
  }

  private pipeline({ prefixes, commands }: Pipeline): void {
    const [prefix, another] = prefixes;
    const [first] = commands;
    if (prefix) {
      // dash starts a program for "time", and zsh takes its option for the command.
      const timesProgram = first?.type === "Command" && first.prefix.length === 0;
      const isPlain = /^(!|time)[ \t]+[^-\s]/.test(this.source.slice(prefix.pos, (first?.pos ?? prefix.end) + 1));
      if (another || !isPlain || (prefix.type === "Time" && !timesProgram)) this.cannotRead("this use of ! or time");
      if (prefix.type === "Time") this.text.timers.push({ value: "time", expansion: "none" });
    }
    this.text.feedsInput ||= commands.length > 1;
    const before = this.route;
    let moved = false;
    for (const command of commands) {
      this.route = before;
      this.visit(command);
      moved ||= this.route !== before;
    }
    // Shells differ on which parts of a pipeline run in a subshell.
    this.route = moved ? undefined : before;
  }

  /** After `cd x &&` the directory is x. What follows `||`, or a `cd` that may have been skipped, could be anywhere. */
  private chain({ commands, operators }: AndOr): void {
    const before = this.route;
    let afterFirst = before;
    let hasAlternative = false;
    for (const [index, command] of commands.entries()) {
      hasAlternative ||= operators[index - 1] === "||";
      const known = this.route;
      if (hasAlternative && known !== before) this.route = undefined;
      const entered = this.route;
      this.visit(command);
      if (this.route === entered) this.route = known;
      else if (hasAlternative) this.route = undefined;
      if (index === 0) afterFirst = this.route;
    }
    if (this.route !== afterFirst) this.route = undefined;
  }

  private loop(node: For): void {
    const name = node.name.text;
    if (!isHarmlessLoopVariable(name, this.dialect)) this.note("sets", name);
    const values = node.wordlist?.map((each) => this.word(each));
    const isNested = this.loopFiles.has(name);
    this.loopFiles.set(name, !isNested && values?.every(namesPlainFile) === true);
    this.branching(node.body);
    // An inner loop with the same variable leaves its last value behind, for the outer one's next commands.
    if (isNested) this.note("sets", name);
    else this.loopFiles.delete(name);
  }

  /** Its parts run any number of times, so with a `cd` among them none has a known directory. */
  private branching(node: SyntaxNode): void {
    const [before, first] = [this.route, this.text.commands.length];
    this.children(node);
    if (this.route === before) return;
    this.route = undefined;
    for (const command of this.text.commands.slice(first)) command.route = undefined;
  }

  private inSubshell(node: SyntaxNode, end: number): void {
    const { route, scriptEnd } = this;
    this.scriptEnd = end;
    this.children(node);
    [this.route, this.scriptEnd] = [route, scriptEnd];
  }

  private cannotRead(what: string): void {
    this.note("unreadable", what);
  }

  private note(kind: Hazard["kind"], subject: string): void {
    this.text.hazards.push({ kind, subject });
  }
}

/** Reads the text that follows a shell's `-c`. */
export function readShellText(source: string, dialect: Dialect, route: Route): ShellText {
  return new TextReader(source, dialect, route).read();
}
