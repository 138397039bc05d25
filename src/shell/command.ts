import { launchesOthers } from "./inline-code.ts";
import { builtinOf, programOf } from "./programs.ts";
import { readShellCall, type ShellCall } from "./shells.ts";
import { readShellText } from "./text.ts";
import { valuesOf, type Word } from "./word.ts";
import { type Unwrapped, unwrap } from "./wrappers.ts";

/** One program that a command starts. */
export interface Step {
  /** A shell's own harmless command needs no entry. */
  readonly kind: "program" | "builtin";
  readonly program: Word;
  readonly args: readonly Word[];
  /** When the program is a shell whose text we do not read: how it is called. */
  readonly shellCall?: ShellCall;
  /** It follows a `cd`, so its directory is not the request's. */
  readonly moved: boolean;
}

export interface ParsedCommand {
  readonly words: readonly Word[];
  /** Upstream's display form of the argv. Never execute it. */
  readonly text: string;
  /** The shell's command text, when it may stand for the whole argv. */
  readonly preview?: string;
  /** The shell's command text, when the steps were read from it. */
  readonly payload?: string;
  readonly steps: readonly Step[];
  /** The wrappers and shells through which the steps start. */
  readonly wrappers: readonly Word[];
  readonly startsShell: boolean;
  /** A profile may change PATH before the steps are looked up. */
  readonly login: boolean;
  /** Names that `env` sets in the argv. */
  readonly assigned: readonly string[];
  /** Why no allowlist entry can match. */
  readonly unreadable?: string;
}

export function commandText(argv: readonly string[]): string {
  return argv.map((arg) => (arg === "" || /[\s"]/.test(arg) ? `"${arg.replaceAll('"', '\\"')}"` : arg)).join(" ");
}

/** Some shells evaluate an operand of `test` as arithmetic, in which a subscript runs code and "=" assigns. */
function isInertTest(args: readonly Word[]): boolean {
  const arithmetic = args.some(({ value }) => /^-(eq|ne|[lg][te]|[tvR])$/.test(value));
  return args.every(
    ({ value, expansion }) => expansion !== "pattern" && !(arithmetic && !/^(-?\d+|-\w\w?|[!\]])$/.test(value)),
  );
}

class StepReader {
  readonly steps: Step[] = [];
  readonly wrappers: Word[] = [];
  unreadable: string | undefined;
  private moved = false;

  constructor(private readonly platform: NodeJS.Platform) {}

  addProgram({ words, unreadable }: Unwrapped): void {
    const [program, ...args] = words;
    if (!program) return;
    this.unreadable ??= unreadable;
    if (program.expansion === "pattern") this.unreadable ??= "the program's name is a pattern";
    this.steps.push({ kind: "program", program, args, shellCall: readShellCall(words), moved: this.moved });
  }

  addText(text: Word, nested: boolean): void {
    const { commands, unreadable } = readShellText(text.value);
    if (unreadable) this.unreadable ??= `the shell text has ${unreadable}`;
    else text.inner = commands.flat();
    for (const words of commands) {
      const [head, ...args] = words;
      if (!head) continue;
      const call = readShellCall(words);
      const bare = !head.value.includes("/");
      if (nested && !bare) this.unreadable ??= "a nested shell names a program by its path";
      if (call?.text && call.plain && bare && !nested && commands.length === 1) {
        this.wrappers.push(head);
        this.addText(call.text, true);
      } else if (builtinOf(head.value) === "inert") this.addBuiltin(head, args);
      else this.addWrapped(words);
    }
  }

  private addBuiltin(program: Word, args: Word[]): void {
    const isTest = program.value === "test" || program.value === "[";
    if (isTest && !isInertTest(args)) this.unreadable ??= "an operand of test could be evaluated";
    if (program.value === "[" && args.at(-1)?.value !== "]") this.unreadable ??= "a [ is not closed";
    this.steps.push({ kind: "builtin", program, args, moved: this.moved });
    this.moved ||= program.value === "cd";
  }

  private addWrapped(words: Word[]): void {
    const inner = unwrap(words, this.platform);
    const firstProgram = inner.wrappers.findIndex((wrapper) => builtinOf(wrapper.value) !== "prefix");
    if (firstProgram >= 0) this.wrappers.push(...inner.wrappers.slice(firstProgram));
    // After a keyword, some shells look for "command", "exec" or "--" in PATH, and dash has no "builtin".
    const keywords = valuesOf(inner.wrappers.slice(0, firstProgram < 0 ? undefined : firstProgram));
    if (keywords.length > 1 || keywords[0] === "builtin" || (keywords[0] === "exec" && words[1]?.value === "--"))
      this.unreadable ??= `shells differ on this use of ${keywords[0]}`;
    // Within a pipeline too, zsh takes "time" for its keyword and the option for the command.
    if (words[0]?.value === "time" && words[1]?.value.startsWith("-"))
      this.unreadable ??= "shells differ on time's options";
    const name = inner.words[0]?.value ?? "";
    if (builtinOf(name) === "evaluate" || name === "cd") this.unreadable ??= `the shell text uses ${name}`;
    if (launchesOthers(name, valuesOf(inner.words))) this.unreadable ??= `${name} starts other programs`;
    this.addProgram(inner);
  }
}

/** The first stage of a verdict: which programs an argv starts, as far as that can be told without running it. */
export function parseCommand(
  argv: readonly string[],
  rawCommand: string | undefined,
  platform: NodeJS.Platform,
): ParsedCommand {
  const words = argv.map(
    (value, index): Word => ({ value, expansion: index === 0 && value.startsWith("~/") ? "home" : "none" }),
  );
  const text = commandText(argv);
  const outer = unwrap(words, platform);
  const call = readShellCall(outer.words);
  const payload = call?.text?.value.trim();
  // A login shell reads profiles first. Only the Gateway's own form passes, which it marks with a rawCommand.
  const login = !!call?.gatewayLogin && rawCommand !== undefined && (rawCommand === payload || rawCommand === text);

  const reader = new StepReader(platform);
  reader.wrappers.push(...outer.wrappers);
  const readable = call?.text && payload && (call.plain || login) ? call.text : undefined;
  if (readable) {
    reader.unreadable = outer.unreadable;
    reader.wrappers.push(...outer.words.slice(0, 1));
    reader.addText(readable, false);
  } else reader.addProgram(outer);

  const standsForArgv = readable && !outer.unreadable && call?.operands.every((word) => word.value.trim() === "");
  return {
    words,
    text,
    preview: standsForArgv ? payload : undefined,
    payload: readable && payload,
    steps: reader.steps,
    wrappers: reader.wrappers,
    startsShell: call !== undefined,
    login,
    assigned: outer.assigned,
    unreadable: reader.unreadable,
  };
}

/** The script and its arguments, when a step is a shell that plainly runs a file. */
export function shellScriptOf({ shellCall }: Step): readonly Word[] {
  return shellCall?.plain && !shellCall.text && shellCall.operands[0]?.value !== "-" ? shellCall.operands : [];
}

/** The script, when a step is an interpreter whose first argument is one. */
export function interpretedScriptOf({ program, args }: Step): Word | undefined {
  return programOf(program.value).interpreter?.script === "first" && !args[0]?.value.startsWith("-")
    ? args[0]
    : undefined;
}
