import { wordSet } from "../base/word-set.ts";
import { isShell } from "./shells.ts";
import { programName } from "./word.ts";

/** Programs whose arguments can be, or name, any other program. */
export const INTERPRETERS = wordSet(`
  awk bun clj clojure deno elixir erl expect find gawk gdb ghc ghci gmake groovy gsed guile iex julia lua make mawk nawk
  node nodejs osascript perl perl6 php pypy pypy3 python python2 python3 r raku rscript ruby scala scala-cli sed werl xargs
`);

/** A first argument that is no option is the script, and all after it belongs to the script. */
const SCRIPT_FIRST = wordSet("node nodejs perl php python ruby");
/** Their first operand is a program, unless `-f` names a file. */
const TEXT_FIRST = wordSet("awk gawk mawk nawk sed gsed");
/** An approval of these means little unless it is tied to the content of their script. */
const SCRIPT_RUNNERS = wordSet(`
  awk gawk mawk nawk sed gsed bun deno lua node nodejs perl php pypy python ruby esno jiti ts-node ts-node-esm tsx vite-node
`);

/** Options that load more code, or change where the script is looked for. */
const CODE_LOADING: Readonly<Record<string, RegExp>> = {
  node: /^(-r|--(require|import|(experimental-)?loader|env-file))/,
  bun: /^(-r|-c|--(bunfig|config|cwd|env-file|loader|preload|tsconfig-override))/,
  deno: /^(-c|--(config|env-file|import-map|lock|node-modules-dir|preload))/,
  php: /^(-[cd]|--php-ini)/,
  ruby: /^(-[CIrS]|--(chdir|require))/,
  perl: /^-[IMmS]/,
};

/** Options that carry code. For an interpreter that is not here, any option may. */
const INLINE_OPTIONS: ReadonlyMap<string, RegExp> = new Map(
  Object.entries({
    "python pypy": /^-[a-z]*c/i,
    "node bun deno": /^(-[a-z]*[ep]|--(eval|print))/i,
    "ruby perl": /^-\w*e|^-M.*[\s;]/i,
    "lua osascript r rscript": /^-e/i,
    php: /^(-[a-z]*[rbe]|--(run|process))/i,
    "make gmake": /^(-[a-z]*[ef]|--(ev|f|mak))/i,
  }).flatMap(([names, option]) => names.split(" ").map((name) => [name, option] as const)),
);
const ANY_OPTION = /^-(?!-(version|help)$)/;

/** The name without a version, as in python3.12. */
function family(path: string): string {
  return programName(path)
    .replace(/-?\d[\d.]*$/, "")
    .replace(/^nodejs$/, "node");
}

export function isInterpreter(path: string): boolean {
  return INTERPRETERS.has(programName(path)) || INTERPRETERS.has(family(path));
}

export function isScriptRunner(path: string): boolean {
  return SCRIPT_RUNNERS.has(family(path));
}

export function takesScriptFirst(path: string, args: readonly string[]): boolean {
  return SCRIPT_FIRST.has(family(path)) && args[0]?.startsWith("-") === false;
}

export function loadsMoreCode(path: string, args: readonly string[]): boolean {
  return args.some((arg) => CODE_LOADING[family(path)]?.test(arg));
}

/** `xargs`, and `find` with an action that runs a command. */
export function launchesOthers(path: string, args: readonly string[]): boolean {
  const name = programName(path);
  return name === "xargs" || (name === "find" && args.some((arg) => /^-(exec|ok)/i.test(arg)));
}

/** For `strictInlineEval`. It errs towards yes. */
export function mayRunInlineCode(path: string, args: readonly string[]): boolean {
  const name = family(path);
  if (isShell(path)) return args.some((arg) => /^-\w*c/.test(arg));
  if (name === "find" || name === "xargs") return launchesOthers(name, args);
  if (!isInterpreter(path)) return false;
  if (TEXT_FIRST.has(name)) {
    const first = args.find((arg) => !/^-[nrsuz]+$/.test(arg)) ?? "";
    return !/^(-f|--file)/.test(first) || args.some((arg) => /^(-[a-z]*e|--[es])/i.test(arg.trim()));
  }
  const inlineOption = INLINE_OPTIONS.get(name) ?? ANY_OPTION;
  return args[0] === "eval" || args.some((arg) => inlineOption.test(arg.trim()));
}
