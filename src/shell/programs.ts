// The one table of what we know about programs, by name. The allowlist, rules, grants and binding all read it.
import { wordSet } from "../base/word-set.ts";
import { programName } from "./word.ts";

export interface Program {
  /** Its language. "posix" may lack bash's additions; we do not read a "foreign" one. */
  shell?: "posix" | "bourne" | "fish" | "foreign";
  /**
   * It starts a command named in its arguments. The allowlist looks through a "wrapper", never matches an "opaque"
   * launcher, which changes the rights or picks the program itself, and matches a "launcher" as any other program.
   */
  starts?: "wrapper" | "opaque" | "launcher";
  /** Its arguments can be code. A script is its "first" argument, or "any" that names a file. */
  interpreter?: { script?: "first" | "any"; inline?: RegExp | "first-operand"; loads?: RegExp };
  /** It runs what it is given, in a way that we do not read. */
  runsAnything?: true;
  /** A shell has a command of this name: "inert", a "prefix" of another, or one that can "assign" or "evaluate". */
  builtin?: "inert" | "prefix" | "assign" | "evaluate";
  /** One file that is another program under each of its names. An "applet" is also chosen by the first argument. */
  multiCall?: "name" | "applet";
  /** Its first word is an operand, not a subcommand. */
  noSubcommands?: true;
  /** It prints any file that it is given. */
  readsFiles?: true;

  /** The options, before any subcommand or command, whose value may be the next word. */
  valued?: string;
  /** Known options without a value. For a wrapper, only those that change neither the program nor its rights. */
  switches?: RegExp;
  /** A wrapper's options that the allowlist does not look through. */
  risky?: RegExp;
  /** Its options are too many to know, so after one any word may be the command. */
  loose?: true;
  /** Words between the options and the command, such as a duration. */
  operands?: number;
  /** The option whose value is shell text. */
  code?: RegExp;
  /** The subcommands that start a command. Without this, every use does. */
  after?: RegExp;
  /** Its own subcommands. It takes any other word for a package's program. */
  subcommands?: ReadonlySet<string>;
  /** The command may be a package with a version, as in `tsc@5`. */
  packages?: true;
  /** Elsewhere, the program of this name is another one. */
  only?: NodeJS.Platform;
}

const DASH_C = /^(-[a-zA-Z]*?c|--(command|call|session-command)(=|$))/;
const RUNS = /^(asuser|bsexec|compose|container|develop|dlx|exec|run|shell|submit|tool|x)$/;
const NPX = { valued: "-p -w --package", switches: /^--(yes|no-install)$/, code: DASH_C, packages: true } as const;
const PNPM = { ...NPX, starts: "opaque", valued: "-C -F --package", after: /^(exec|dlx)$/ } as const;
const JS_INLINE = /^(-[a-z]*[ep]|--(eval|print))/i;
const PERL_INLINE = /^-\w*e|^-M.*[\s;]/i;
const PYTHON_INLINE = /^-[a-z]*c/i;

// biome-ignore format: one row a line
export const PROGRAM_ROWS: readonly [names: string, program: Program][] = [
  ["sh dash ash", { shell: "posix" }],
  ["bash ksh mksh yash zsh", { shell: "bourne" }],
  ["fish", { shell: "fish" }],
  ["csh tcsh elvish nu osh xonsh cmd powershell pwsh", { shell: "foreign" }],

  [": cd pwd true false test [", { builtin: "inert" }],
  ["command builtin", { builtin: "prefix", starts: "wrapper" }],
  ["exec", { builtin: "prefix", starts: "wrapper", valued: "-a", risky: /^-a/ }],
  ["noglob nocorrect - and or not begin", { builtin: "evaluate", starts: "launcher" }],
  ["repeat", { builtin: "evaluate", starts: "launcher", operands: 1 }],
  [`. source eval alias trap export declare typeset local readonly unset let read mapfile readarray getopts hash enable fc
    pushd popd chdir emulate autoload zmodload`, { builtin: "evaluate" }],
  [`printf print wait set shift jobs fg bg type ulimit umask unalias history sched stat vared which whence log logout login
    limit complete bind shopt setopt functions getln integer float private`, { builtin: "assign" }],

  ["env", { starts: "wrapper", valued: "-u -C -P -a --unset --chdir", switches: /^(-|-[0i]+|--(ignore-environment|null))$/, risky: /^-([CPa]|-chdir)/ }],
  ["nohup", { starts: "wrapper" }],
  ["nice", { starts: "wrapper", valued: "-n --adjustment", switches: /^-(n[-+]?)?\d+$/ }],
  ["timeout", { starts: "wrapper", valued: "-k -s --kill-after --signal", switches: /^(-v|--(foreground|preserve-status|verbose))$/, operands: 1 }],
  ["stdbuf", { starts: "wrapper", valued: "-i -o -e --input --output --error" }],
  ["time", { starts: "wrapper", valued: "-f -o --format --output", switches: /^(-[lpqv]|--(quiet|verbose))$/, risky: /^(-o|--output)/ }],
  ["flock", { starts: "wrapper", valued: "-E -w --conflict-exit-code --timeout --wait", switches: /^(-[eFnosx]+|--(close|exclusive|nb|no-fork|nonblock|shared|verbose))$/, operands: 1, code: DASH_C }],
  ["caffeinate", { starts: "wrapper", valued: "-t -w", switches: /^-[dimsu]$/ }],
  ["sandbox-exec", { starts: "wrapper", valued: "-f -n -p -D", risky: /^-n/ }],
  ["arch", { starts: "wrapper", valued: "-arch", switches: /^-(32|64|arm64e?|i386|x86_64h?)$/, loose: true, only: "darwin" }],
  ["xcrun", { starts: "wrapper", switches: /^(-[klnrv]|--(kill-cache|log|no-cache|run|verbose))$/, loose: true, only: "darwin" }],

  ["sudo", { starts: "opaque", valued: "-a -C -c -D -g -p -R -r -T -t -U -u --user --group --chdir", switches: /^--preserve-env$/ }],
  ["doas", { starts: "opaque", valued: "-a -C -u" }],
  ["su runuser", { starts: "opaque", valued: "-g -G -s -u -w --user --group", code: DASH_C }],
  ["script", { starts: "opaque", valued: "-B -E -I -m -O -o -T", operands: 1, code: DASH_C }],
  ["watch", { starts: "opaque", valued: "-n --interval", builtin: "assign" }],
  ["ionice", { starts: "opaque", valued: "-c -n -p -P -u" }],
  ["setsid unbuffer eatmydata catchsegv", { starts: "opaque" }],
  ["chroot gosu taskset chrt", { starts: "opaque", operands: 1 }],
  ["busybox toybox", { starts: "opaque", multiCall: "applet" }],
  [`pkexec run0 setpriv numactl cpulimit nsenter unshare bwrap firejail proot setarch linux32 linux64 systemd-run proxychains
    proxychains4 torify torsocks xvfb-run`, { starts: "opaque", valued: "--user --group --chdir", loose: true }],
  ["npx bunx", { ...NPX, starts: "opaque" }],
  ["npm", { ...NPX, starts: "opaque", after: /^(exec?|x)$/i }],
  ["pnpm", { ...PNPM, subcommands: wordSet(`add audit bin config dedupe deploy help import init install licenses link list
    outdated patch prune publish rebuild remove restart root run server start stop store test unlink update view why`) }],
  ["yarn", { ...PNPM, subcommands: wordSet(`add audit autoclean bin cache check config create dedupe global help import info
    init install licenses link list login logout outdated owner pack prune publish remove tag team unlink upgrade version versions why`) }],

  ["pnpx uvx", { ...NPX, starts: "launcher" }],
  ["chronic", { starts: "launcher" }],
  [`prlimit systemd-inhibit dbus-run-session strace ltrace dtruss valgrind fakeroot taskpolicy lockf rlwrap sshpass
    ssh-agent`, { starts: "launcher", loose: true }],
  ["uv poetry pipenv pipx pdm conda", { starts: "launcher", valued: "-n -p --package --group", after: /^run$/ }],
  ["bundle rbenv pyenv asdf", { starts: "launcher", after: /^exec$/ }],
  ["direnv", { starts: "launcher", operands: 1, after: /^exec$/ }],
  ["xargs", { starts: "launcher", interpreter: {}, valued: "-a -d -E -I -J -L -n -P -R -S -s --max-args --max-procs", switches: /^(-[0rt]+|--(null|no-run-if-empty))$/ }],

  ["node", { interpreter: { script: "first", inline: JS_INLINE, loads: /^(-r|--(require|import|(experimental-)?loader|env-file))/ } }],
  ["bun", { interpreter: { script: "any", inline: JS_INLINE, loads: /^(-r|-c|--(bunfig|config|cwd|env-file|loader|preload|tsconfig-override))/ }, starts: "launcher", valued: "-p --package", after: /^x$/, packages: true }],
  ["deno", { interpreter: { script: "any", inline: JS_INLINE, loads: /^(-c|--(config|env-file|import-map|lock|node-modules-dir|preload))/ } }],
  ["esno jiti ts-node ts-node-esm tsx vite-node", { interpreter: { script: "any", inline: JS_INLINE } }],
  ["python", { interpreter: { script: "first", inline: PYTHON_INLINE } }],
  ["pypy", { interpreter: { script: "any", inline: PYTHON_INLINE } }],
  ["perl", { interpreter: { script: "first", inline: PERL_INLINE, loads: /^-[IMmS]/ } }],
  ["ruby", { interpreter: { script: "first", inline: PERL_INLINE, loads: /^(-[CIrS]|--(chdir|require))/ } }],
  ["php", { interpreter: { script: "first", inline: /^(-[a-z]*[rbe]|--(run|process))/i, loads: /^(-[cd]|--php-ini)/ } }],
  ["lua", { interpreter: { script: "any", inline: /^-e/i } }],
  ["awk mawk nawk sed", { interpreter: { script: "any", inline: "first-operand" } }],
  ["osascript rscript", { interpreter: { inline: /^-e/i } }],
  ["r", { interpreter: { inline: /^-e/i }, builtin: "assign" }],
  ["make", { interpreter: { inline: /^(-[a-z]*[ef]|--(ev|f|mak))/i } }],
  ["clj clojure elixir erl expect find gdb ghc ghci groovy guile iex julia raku scala scala-cli werl", { interpreter: {} }],

  [`at batch crontab daemonize dtrace ed emacs entr ex gio hyperfine ipython irb java jshell ld.so lldb luajit mosh nvim open
    parallel perf run-parts screen sg sqlite3 ssh swift tclsh tmux vi vim watchexec wine wish xdg-open xterm`, { runsAnything: true }],
  ["cargo dotnet flatpak go kubectl launchctl mamba micromamba nix podman", { after: RUNS }],
  ["docker", { after: RUNS, valued: "-c -H -l -Dc -DH -Dl --config --context --host --log-level --tlscacert --tlscert --tlskey" }],
  ["mise rustup snap", { after: RUNS, multiCall: "name" }],
  ["coreutils volta-shim ccache", { multiCall: "name", runsAnything: true }],
  ["git", { valued: "-C -c --git-dir --work-tree --namespace --super-prefix --config-env --attr-source --shallow-file" }],
  ["base64 cat cut dd diff grep head jq less nl od rg sort tac tail uniq", { noSubcommands: true, readsFiles: true }],
  [`chgrp chmod chown cp curl kill killall ln ls mkdir mv pkill rm rmdir rsync scp shred tar tee truncate unzip wc wget
    zip`, { noSubcommands: true }],
];

const PROGRAMS = new Map(
  PROGRAM_ROWS.flatMap(([names, row]) => [...wordSet(names)].map((name) => [name, row] as const)),
);

export const FILE_READERS: readonly string[] = [...PROGRAMS].filter(([, row]) => row.readsFiles).map(([name]) => name);

/** Other names of a program in the table: GNU's tools on a Mac, and the dynamic loader. */
const GNU_PREFIX = /^g(?=(awk|chroot|env|find|make|nice|nohup|sed|stdbuf|time|timeout|xargs)$)/;
const LOADER = /^ld[-.].*so.*/;

/** The name under which the table knows a program: `timeout` for gtimeout, `python` for python3.12. */
export function tableName(path: string): string {
  const name = programName(path).replace(GNU_PREFIX, "").replace(LOADER, "ld.so");
  const unversioned = name.replace(/-?\d[\d.]*$/, "").replace(/^nodejs$/, "node");
  return PROGRAMS.get(unversioned)?.interpreter ? unversioned : name;
}

/** What is known of the program with this name or path. For most, nothing. */
export function programOf(path: string): Program {
  return PROGRAMS.get(tableName(path)) ?? {};
}

/** A shell finds its own commands by their exact spelling. */
export function builtinOf(name: string): Program["builtin"] {
  return PROGRAMS.get(name)?.builtin;
}

export function isShell(path: string): boolean {
  return programOf(path).shell !== undefined;
}

export function isInterpreter(path: string): boolean {
  return programOf(path).interpreter !== undefined;
}

/** Whether an allowlist entry for the program itself is never what lets it run. */
export function isNeverMatched(path: string): boolean {
  const { starts, after } = programOf(path);
  return starts === "wrapper" || (starts === "opaque" && !after);
}

export function takesValue({ valued = "" }: Program, option: string): boolean {
  return valued.split(" ").includes(option);
}

/** Whether the program, with this first argument, runs whatever the other arguments say. Without one: whether it ever does. */
export function runsItsArguments(path: string, first?: string): boolean {
  const { shell, interpreter, runsAnything, starts, after, subcommands } = programOf(path);
  if (shell || interpreter || runsAnything) return true;
  if (!after) return starts !== undefined;
  return first === undefined || after.test(first) || RUNS.test(first) || subcommands?.has(first) === false;
}
