import { hazardsOfBuiltin } from "./builtins.ts";
import { launchedBy } from "./calls/launchers.ts";
import { dialectOf } from "./dialect.ts";
import { type Hazard, hidesPrograms } from "./hazard.ts";
import { builtinOf, programOf, tableName } from "./programs.ts";
import { readShellCall, type ShellCall } from "./shells.ts";
import { MAX_COMMANDS, type Route, readShellText } from "./text.ts";
import { isComputed, isLiteral, valuesOf, type Word } from "./word.ts";
import { afterOptions, unwrap } from "./wrappers.ts";

const MAX_NESTING = 4;
const QUOTE = 34;
const BACKSLASH = 92;

/** One program that a command starts. */
export interface Step {
  /** A shell's own command needs no entry. */
  readonly kind: "program" | "builtin";
  readonly program: Word;
  readonly args: readonly Word[];
  /** When the program is a shell whose text we do not read: how it is called. */
  readonly shellCall?: ShellCall;
  readonly route: Route;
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
  readonly hazards: readonly Hazard[];
  readonly startsShell: boolean;
  /** It is the `sh -lc TEXT` that a Gateway sends to Linux, where a profile may change PATH first. */
  readonly login: boolean;
  /** Names that `env` sets in the argv. */
  readonly assigned: readonly string[];
  /** Some program reads from a pipe or a here-document. */
  readonly feedsInput: boolean;
}

/** `replaceAll` would hold the thread for 200 ms on the largest request. */
function escapeQuotes(text: string): string {
  if (!text.includes('"')) return text;
  const units = new Uint16Array(2 * text.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit === QUOTE) units[length++] = BACKSLASH;
    units[length++] = unit;
  }
  return Buffer.from(units.buffer, 0, 2 * length).toString("utf16le");
}

export function commandText(argv: readonly string[]): string {
  return argv.map((arg) => (arg === "" || /[\s"]/.test(arg) ? `"${escapeQuotes(arg)}"` : arg)).join(" ");
}

/** The argv in which a Gateway sends its agent's command line to this platform. */
export function agentArgv(text: string, platform: NodeJS.Platform): string[] {
  return ["/bin/sh", platform === "darwin" ? "-c" : "-lc", text];
}

class StepReader {
  readonly steps: Step[] = [];
  readonly wrappers: Word[] = [];
  readonly hazards: Hazard[] = [];
  feedsInput = false;

  constructor(private readonly platform: NodeJS.Platform) {}

  addText(shell: Word, text: Word, start: Route, depth: number): void {
    const dialect = dialectOf(shell.value, this.platform);
    const { commands, hazards, timers, feedsInput } = readShellText(text.value, dialect, start);
    if (this.steps.length + commands.length > MAX_COMMANDS) {
      this.cannotRead(`more than ${MAX_COMMANDS} commands`);
      return;
    }
    this.wrappers.push(shell, ...timers.slice(0, 1));
    for (const hazard of hazards) this.hazards.push(hazard);
    this.feedsInput ||= feedsInput;
    text.inner = commands.flatMap(({ words }) => words).toSorted((a, b) => (a.span?.[0] ?? 0) - (b.span?.[0] ?? 0));
    for (const { words, route } of commands) {
      const [program, ...args] = words;
      const ofBuiltin = program && isLiteral(program) ? hazardsOfBuiltin(words, dialect) : undefined;
      if (program && ofBuiltin) {
        this.hazards.push(...ofBuiltin.slice(0, 1));
        this.steps.push({ kind: "builtin", program, args, route });
      } else this.addWrapped(words, route, depth);
    }
  }

  addProgram(words: readonly Word[], route: Route): void {
    const [program, ...args] = words;
    if (!program) return;
    if (isLiteral(program)) this.steps.push({ kind: "program", program, args, shellCall: readShellCall(words), route });
    else this.hazards.push({ kind: "computed", subject: `the program ${program.value}`.trim() });
  }

  private addWrapped(outer: readonly Word[], route: Route, depth: number): void {
    const { words, wrappers, hazard } = unwrap(outer, this.platform);
    if (hazard) this.hazards.push(hazard);
    const firstProgram = wrappers.findIndex((wrapper) => builtinOf(wrapper.value) !== "prefix");
    if (firstProgram >= 0) this.wrappers.push(...wrappers.slice(firstProgram));
    // After a keyword, some shells look for "command", "exec" or "--" in PATH, and dash has no "builtin".
    const keywords = valuesOf(wrappers.slice(0, firstProgram < 0 ? undefined : firstProgram));
    if (keywords.length > 1 || keywords[0] === "builtin" || (keywords[0] === "exec" && outer[1]?.value === "--"))
      this.cannotRead(`this use of ${keywords[0]}`);
    // Within a pipeline too, zsh takes "time" for its keyword and the option for the command.
    if (outer[0]?.value === "time" && outer[1]?.value.startsWith("-")) this.cannotRead("an option of time");

    const [program] = words;
    const name = program?.value ?? "";
    if (builtinOf(name) === "evaluate" || name === "cd") this.hazards.push({ kind: "evaluates", subject: name });
    const call = readShellCall(words);
    if (program && call?.text && call.plain && depth < MAX_NESTING) {
      this.addText(program, call.text, route, depth + 1);
      return;
    }
    if (call && words.slice(0, words.length - call.operands.length + 1).some(isComputed))
      this.hazards.push({ kind: "computed", subject: `what ${name} runs` });
    this.addProgram(words, route);
    if (/^(find|xargs)$/.test(tableName(name))) this.addLaunched(words, route, depth);
  }

  /** The commands that `find -exec` and `xargs` start are steps too. */
  private addLaunched(words: readonly Word[], route: Route, depth: number): void {
    const [name = "", ...args] = valuesOf(words);
    const isXargs = tableName(name) === "xargs";
    if (depth >= MAX_NESTING || (isXargs && args.length > 0 && afterOptions(words, programOf(name)) === undefined)) {
      this.cannotRead(`this use of ${name}`);
      return;
    }
    const elsewhere = args.some((arg) => /^-(exec|ok)dir$/.test(arg));
    const terms = words.slice(1).flatMap(({ value, terms }) => terms ?? [{ text: value }]);
    for (const launched of launchedBy(name, terms)) {
      if (!("words" in launched) || launched.doubtful || this.steps.length > MAX_COMMANDS) {
        this.cannotRead(`this use of ${name}`);
        return;
      }
      const inner = launched.words.map(
        (term): Word => ({ value: term.text, expansion: term.gap ? "unknown" : "none", terms: [term] }),
      );
      this.addWrapped(inner, elsewhere ? undefined : route, depth + 1);
    }
  }

  private cannotRead(subject: string): void {
    this.hazards.push({ kind: "unreadable", subject });
  }
}

/** The first stage of a verdict: which programs an argv starts, as far as that can be told without running it. */
export function parseCommand(argv: readonly string[], platform: NodeJS.Platform): ParsedCommand {
  const words = argv.map(
    (value, index): Word => ({ value, expansion: index === 0 && value.startsWith("~/") ? "home" : "none" }),
  );
  const outer = unwrap(words, platform);
  const [shell] = outer.words;
  const call = readShellCall(outer.words);
  const login = call?.gatewayLogin === true;
  const payload = (call?.plain || login ? call?.text?.value.trim() : undefined) || undefined;

  const reader = new StepReader(platform);
  reader.wrappers.push(...outer.wrappers);
  if (outer.hazard) reader.hazards.push(outer.hazard);
  if (payload && shell && call?.text) reader.addText(shell, call.text, [], 0);
  else reader.addProgram(outer.words, []);

  const { steps, wrappers, hazards, feedsInput } = reader;
  const { assigned } = outer;
  const standsForArgv =
    !outer.hazard && assigned.length === 0 && call?.operands.every(({ value }) => value.trim() === "");
  const preview = standsForArgv ? payload : undefined;
  const startsShell = call !== undefined;
  return {
    words,
    text: commandText(argv),
    preview,
    payload,
    steps,
    wrappers,
    hazards,
    startsShell,
    login,
    assigned,
    feedsInput,
  };
}

/** Whether part of what the command does is known only at run time. */
export function isOpenEnded({ steps, hazards }: ParsedCommand): boolean {
  const runsUnreadText = (step: Step): boolean => step.shellCall?.text !== undefined;
  return hazards.some(hidesPrograms) || steps.some((step) => runsUnreadText(step) || step.args.some(isComputed));
}

/** The script and its arguments, when a step is a shell that plainly runs a file. */
export function shellScriptOf({ shellCall }: Step): readonly Word[] {
  return shellCall?.plain && !shellCall.text && shellCall.operands[0]?.value !== "-" ? shellCall.operands : [];
}

/** The script, when a step is an interpreter whose first argument is one. */
export function interpretedScriptOf({ program, args: [first] }: Step): Word | undefined {
  return programOf(program.value).interpreter?.script === "first" && !first?.value.startsWith("-") ? first : undefined;
}
