import { type Command, forEachChild, type Redirection, type SyntaxNode } from "unbash";
import { isShell, programOf } from "../programs.ts";
import { readShellCall } from "../shells.ts";
import { Budget, shellTree } from "../tree.ts";
import { programName, type Word } from "../word.ts";
import { expandHereDoc, expandWord } from "./expansion.ts";
import { launchedBy } from "./launchers.ts";
import { ANY_WORDS, fitOf, type Term, termsOf } from "./term.ts";

/** Past this depth, or once the budget is used up, the command could be anything. */
const MAX_DEPTH = 32;
const STEPS_PER_WORD = 30;
const STEPS_PER_CALL = 200;
/** Each place in which a program is looked for costs a system call. */
const STEPS_PER_LOOKUP = 1000;
const MAX_NAME = 4096;
const MAX_PLACES = 16;

const INPUT_FILE = /^(-$|\/dev\/(stdin|fd\/)|\/proc\/)/;
/** Bash runs a substitution in a subscript, quoted or not, wherever the text is taken as arithmetic. */
const LIVE_SUBSCRIPT = /\w\[[^\][]*(\$\(|`)/;
/** What bash takes for plain text, and zsh for an expansion or for a table that gives names a meaning. */
const ZSH_TEXT = /\$\{?[=~^+]|\b(functions|[gs]?aliases|commands)(\[|\+?=)/;
/** Where bash sees a program's name, zsh may see a group or one of its short compound commands. */
const ZSH_OPENER = /^(\{|(!|if|while|until|for|foreach|select|case|coproc|function|repeat|nocorrect|time)$)/;

/** One program that a command may start. */
export interface Call {
  /** Every name and path that it goes by. Absent when it could be any program. */
  readonly names?: readonly string[];
  readonly args: readonly Term[];
  /** It rests on a guess about a wrapper's options. */
  readonly doubtful?: boolean;
}

/** Where a command has moved to, and what it has put on PATH. */
export interface Places {
  readonly directories: string[];
  readonly searched: string[];
}

export interface Lookup {
  readonly home: string;
  /** The other names and paths of the program that a word names. */
  aliases(program: string, places: Places): readonly string[];
}

interface Context {
  readonly depth: number;
  readonly doubtful: boolean;
  /** The shell may lack bash's additions, and then reads the same text as other commands. */
  readonly plainShell: boolean;
  readonly zsh?: boolean;
  /** The text on standard input, when the command spells it out. */
  readonly input?: Term;
}

class CallReader {
  readonly calls: Call[] = [];
  private readonly places: Places = { directories: [], searched: [] };
  private home: string | undefined;
  private readonly budget = new Budget();
  private readonly lookedUp = new Set<string>();

  constructor(private readonly lookup: Lookup) {
    this.home = lookup.home;
  }

  command(words: readonly Term[], outer: Context): void {
    const [program] = words;
    if (!program) return;
    const context = { ...outer, depth: outer.depth + 1 };
    const named = !program.gap || (!program.gap.many && program.gap.tail.includes("/"));
    if (!named) this.unknown();
    if (!this.affords(STEPS_PER_CALL + STEPS_PER_WORD * words.length, context) || !named) return;
    if (
      !this.affords(
        words.reduce((steps, { text }) => steps + (text.length >> 3), 0),
        context,
      )
    )
      return;

    const args = words.slice(1);
    // zsh reads "=git" as the path of git.
    const written = program.gap ? programName(program.gap.tail) : program.text.replace(/^=/, "");
    const names = [written, ...(program.gap ? [] : this.aliases(written, context))];
    this.calls.push({ names, args, doubtful: context.doubtful });
    const shortNames = [...new Set(names.map(programName))];
    const shell = shortNames.find(isShell);
    if (shell) this.shell(shell, args, context);
    else if (written === "." || written === "source") this.scriptFile(args[args[0]?.text === "--" ? 1 : 0], context);
    else for (const name of shortNames) this.launches(name, args, context);
  }

  private aliases(program: string, context: Context): readonly string[] {
    if (program.length > MAX_NAME) return [];
    const { directories, searched } = this.places;
    const places =
      (1 + (program.includes("/") || searched.length > 0 ? 2 * directories.length : 0)) * (1 + searched.length);
    const steps = this.lookedUp.has(program) ? 0 : STEPS_PER_LOOKUP * places;
    this.lookedUp.add(program);
    return this.affords(steps, context) ? this.lookup.aliases(program, this.places) : [];
  }

  private launches(name: string, args: readonly Term[], context: Context): void {
    // xargs and find give their commands other input.
    const inner = /xargs$|find$/.test(name) ? { ...context, input: undefined } : context;
    for (const launched of launchedBy(name, args)) {
      if ("code" in launched) this.code(launched.code, inner);
      else if ("setting" in launched) this.setting(launched.setting, inner);
      else if ("directory" in launched) this.note(this.places.directories, launched.directory.text);
      else this.command(launched.words, { ...inner, doubtful: inner.doubtful || launched.doubtful === true });
      if (this.budget.steps < 0) return;
    }
  }

  private shell(name: string, args: readonly Term[], outer: Context): void {
    if (args.length === 1 && /^--(version|help)$/.test(args[0]?.text ?? "")) return;
    const dialect = programOf(name).shell;
    const context = { ...outer, plainShell: dialect === "posix", zsh: name === "zsh" };
    const words = args.map(({ text }): Word => ({ value: text, expansion: "none" }));
    const call = readShellCall([{ value: name, expansion: "none" }, ...words]);
    const start = args.length - (call?.operands.length ?? 0);
    const options = args.slice(0, call?.text ? start - 1 : start);
    if (options.some(({ gap }) => gap) || (dialect !== "posix" && dialect !== "bourne" && !call?.plain)) this.unknown();
    // A lone "-" ends the options too.
    const text = call?.text && args[call.text.value === "-" ? start : start - 1];
    if (text) this.code(text, context);
    if (options.some((option) => /^-[a-zA-Z]*s/.test(option.text))) this.scriptFile(undefined, context);
    else if (!text) this.scriptFile(args[start], context);
  }

  /** What a script holds is out of sight, but commands that arrive on standard input are part of this one. */
  private scriptFile(file: Term | undefined, context: Context): void {
    if (file?.gap && ["-c", "/dev/stdin", "/dev/fd/0"].some((name) => fitOf(name, file) !== "no")) this.unknown();
    else if (!file || /^(-|\/dev\/stdin)$/.test(file.text))
      this.code(context.input ?? ANY_WORDS, { ...context, input: undefined });
    else if (INPUT_FILE.test(file.text)) this.unknown();
  }

  private setting({ text, gap }: Term, context: Context): void {
    const [, name = "", value = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
    if (name === "PATH") {
      for (const directory of `${value}:${gap?.tail ?? ""}`.split(":", MAX_NAME))
        this.note(this.places.searched, directory);
    } else if (/^(PS[0-4]|BASH_ENV|ENV)$/.test(name) && /\$\(|`|^\/dev\//.test(value)) this.unknown();
    else if (name === "PROMPT_COMMAND") this.code({ text: value, gap }, context);
    else if (/^BASH_(FUNC_|ALIASES|CMDS)/.test(name)) this.unknown();
  }

  private note(list: string[], place: string): void {
    if (!place || place.length > MAX_NAME || list.includes(place)) return;
    if (list.push(place) > MAX_PLACES) list.shift();
    this.lookedUp.clear();
  }

  /** `otherReading` is a second reading of text that parsed well. There, a lone command with an error would not run. */
  private code({ text, gap }: Term, outer: Context, otherReading = false): void {
    const context = { ...outer, depth: outer.depth + 1 };
    if (gap || (context.zsh && ZSH_TEXT.test(text))) this.unknown();
    if (!this.affords(STEPS_PER_CALL + (text.length >> 2), context)) return;
    if (/(?<!\$\{?)\b(HOME|IFS)\b/.test(text)) this.home = undefined;

    const visit = (node: SyntaxNode, enclosing: string): void => {
      if (this.budget.steps < 0) return;
      const source = node.type === "Script" ? (node.source ?? enclosing) : enclosing;
      if (node.type === "Script" && node.errors?.length && !(otherReading && !/[;&|\n]/.test(text))) this.unknown();
      else if (node.type === "Command") this.simpleCommand(node, context);
      else if (node.type === "Assignment") for (const term of expandWord(node, this.home)) this.setting(term, context);
      else if (hidesCode(node, context)) this.unknown();
      else if (context.plainShell && node.type === "ArithmeticCommand") this.code({ text: node.body }, context, true);
      else if (context.plainShell && node.type === "TestCommand")
        this.code({ text: `:${source.slice(node.pos + "[[".length, node.end)}` }, context, true);
      forEachChild(node, (child) => visit(child, source));
    };
    const source = gap ? `${text}$_` : text;
    const tree = shellTree(source, this.budget);
    if (tree) visit(tree, source);
    else this.unknown();
  }

  private simpleCommand({ name, prefix, args, redirects }: Command, outer: Context): void {
    if (!name) return;
    // A wrapper may take "=git" for an assignment, where zsh hands it a path.
    if (outer.zsh && (ZSH_OPENER.test(name.text) || args.some(({ text }) => /^=[^=~]/.test(text)))) this.unknown();
    const expand = (word: Command["args"][number]): Term[] => expandWord(word, this.home);
    const context = { ...outer, input: this.inputOf(redirects) };
    for (const item of prefix)
      if (item.type === "Assignment") for (const term of expand(item)) this.setting(term, context);
    this.command([name, ...args].flatMap(expand), context);
    // Without bash's "&>", the "&" ends a command and the words after the file are the next.
    for (const redirect of outer.plainShell ? redirects : []) {
      if (
        redirect.operator.startsWith("&") &&
        redirect.pos > name.pos &&
        this.affords(STEPS_PER_WORD * args.length, outer)
      ) {
        const rest = args.filter((word) => word.pos > redirect.pos).flatMap(expand);
        this.command([{ text: "env" }, ...rest], { ...outer, input: undefined });
      }
    }
  }

  private inputOf(redirects: readonly Redirection[]): Term | undefined {
    const last = redirects.findLast(({ operator, descriptor }) =>
      descriptor ? descriptor.type === "FileDescriptor" && descriptor.value === 0 : operator.startsWith("<"),
    );
    if (last?.type === "HereDoc") return expandHereDoc(last);
    return last?.type === "HereString" && last.target ? expandWord(last.target, this.home)[0] : undefined;
  }

  private affords(steps: number, { depth }: Context): boolean {
    this.budget.steps -= steps;
    const within = this.budget.steps >= 0 && depth <= MAX_DEPTH;
    if (!within) this.unknown();
    return within;
  }

  private unknown(): void {
    this.calls.push({ args: [] });
  }
}

/** In arithmetic, single quotes do not stop a substitution. */
function quotesSubstitution(arithmetic: string): boolean {
  return arithmetic.includes("'") && /.\$\(|`/s.test(arithmetic);
}

/** Syntax that runs a value as code, or whose end another shell finds elsewhere. */
function hidesCode(node: SyntaxNode, { plainShell, zsh }: Context): boolean {
  switch (node.type) {
    case "Word":
      return /['\\]/.test(node.text) && LIVE_SUBSCRIPT.test(node.value);
    case "AnsiCQuoted":
      return plainShell && node.text.includes("\\'");
    case "ArithmeticExpansion":
      return (plainShell && node.text.startsWith("$[")) || quotesSubstitution(node.text);
    case "ArithmeticCommand":
      return quotesSubstitution(node.body);
    // A glob qualifier can run code, or rewrite the name.
    case "ExtendedGlob":
      return zsh === true;
    case "ParameterExpansion":
      return /^\$\{[(\s|]|@P\}$/.test(node.text);
    default:
      return false;
  }
}

/** Every program that an argv may start, whether or not the way to it is taken. */
export function callsOf(argv: readonly string[], lookup: Lookup, hasInput = false): Call[] {
  const reader = new CallReader(lookup);
  reader.command(termsOf(argv), {
    depth: 0,
    doubtful: false,
    plainShell: true,
    input: hasInput ? undefined : { text: "" },
  });
  return reader.calls;
}
