import { wordSet } from "../base/word-set.ts";
import { isShell } from "./shells.ts";
import { programName, type Word } from "./word.ts";

interface Grammar {
  switches?: RegExp;
  /** Options whose value follows as the next word or after "=". */
  valued?: RegExp;
  /** Words between the options and the command, such as a duration. */
  operands?: number;
  only?: NodeJS.Platform;
}

/** Wrappers that change how a command runs, but not which program it is nor its rights. */
const TRANSPARENT: ReadonlyMap<string, Grammar> = new Map<string, Grammar>([
  ["env", {}],
  ["nohup", {}],
  ["command", {}],
  ["builtin", {}],
  ["exec", {}],
  ["nice", { switches: /^-(n[-+]?)?\d+$/, valued: /^(-n|--adjustment)$/ }],
  [
    "timeout",
    {
      switches: /^(-v|--(foreground|preserve-status|verbose))$/,
      valued: /^(-[ks]|--(kill-after|signal))$/,
      operands: 1,
    },
  ],
  ["stdbuf", { valued: /^(-[ioe]|--(input|output|error))$/ }],
  ["time", { switches: /^(-[lpqv]|--(quiet|verbose))$/, valued: /^(-f|--format)$/ }],
  [
    "flock",
    {
      switches: /^(-[eFnosx]+|--(close|exclusive|nb|no-fork|nonblock|shared|verbose))$/,
      valued: /^(-[Ew]|--(conflict-exit-code|timeout|wait))$/,
      operands: 1,
    },
  ],
  ["caffeinate", { switches: /^-[dimsu]$/, valued: /^-[tw]$/ }],
  ["sandbox-exec", { valued: /^-[fpD]$/ }],
  ["arch", { switches: /^-(32|64|arm64e?|i386|x86_64h?)$/, valued: /^-arch$/, only: "darwin" }],
  ["xcrun", { switches: /^(-[klnrv]|--(kill-cache|log|no-cache|run|verbose))$/, only: "darwin" }],
]);

/** They change the user, the root, the network or the process tree, so the inner program says too little. */
const OPAQUE = wordSet(`
  sudo su doas runuser pkexec gosu setpriv script setsid chroot chrt ionice taskset numactl cpulimit nsenter unshare
  bwrap firejail proot setarch linux32 linux64 systemd-run proxychains proxychains4 torify torsocks catchsegv eatmydata
  unbuffer watch xvfb-run npx bunx
`);
export const MULTIPLEXERS = wordSet("busybox toybox");
export const SHELL_KEYWORDS = wordSet("command builtin exec");

/** Subcommands that run nothing named on the command line. Any other may be a program that the manager finds itself. */
const PLAIN_SUBCOMMANDS: ReadonlyMap<string, ReadonlySet<string>> = new Map([
  [
    "pnpm",
    wordSet(`add audit bin config dedupe deploy help import init install licenses link list outdated patch prune publish
      rebuild remove restart root run server start stop store test unlink update view why`),
  ],
  [
    "yarn",
    wordSet(`add audit autoclean bin cache check config create dedupe global help import info init install licenses link
      list login logout outdated owner pack prune publish remove tag team unlink upgrade version versions why`),
  ],
]);

const MAX_WRAPPERS = 4;
const ENV_SWITCHES = /^(-|-[0i]+|--(ignore-environment|null))$/;
const ENV_VALUED = /^(-u|--unset)$/;

export interface Unwrapped {
  /** The command inside the wrappers that could be read. */
  words: readonly Word[];
  /** The program word of each wrapper. */
  wrappers: Word[];
  /** Names that an `env` among them sets. */
  assigned: string[];
  /** Why no entry can match what is inside. */
  obstacle?: string;
}

/** The index of the word after the options, or undefined at an unknown option. */
function afterOptions(words: readonly Word[], { switches, valued }: Grammar): number | undefined {
  for (let index = 1; index < words.length; index++) {
    const option = words[index]?.value ?? "";
    if (option === "--") return index + 1;
    if (!option.startsWith("-")) return index;
    if (valued?.test(option)) index++;
    else if (!switches?.test(option) && !(option.startsWith("--") && valued?.test(option.replace(/=.*/s, ""))))
      return undefined;
  }
  return undefined;
}

export function runsPackageProgram(name: string, args: string[]): boolean {
  if (name === "npm") return args.some((arg) => /^(exec?|x)$/i.test(arg));
  const subcommand = args.find((arg) => !arg.startsWith("-"));
  return subcommand !== undefined && PLAIN_SUBCOMMANDS.get(name)?.has(subcommand) === false;
}

export function isWrapper(path: string): boolean {
  const name = programName(path);
  return TRANSPARENT.has(name) || OPAQUE.has(name);
}

/** Peels the wrappers off a command, by their file names. */
export function unwrap(command: readonly Word[], platform: NodeJS.Platform): Unwrapped {
  const result: Unwrapped = { words: command, wrappers: [], assigned: [] };
  const blocked = (obstacle: string): Unwrapped => ({ ...result, obstacle: result.obstacle ?? obstacle });
  for (;;) {
    const { words } = result;
    const [head, second] = words;
    if (!head) return result;
    const name = programName(head.value);
    const grammar = TRANSPARENT.get(name);
    let start: number | undefined;
    if (MULTIPLEXERS.has(name) && second && isShell(second.value)) start = 1;
    else if (
      OPAQUE.has(name) ||
      MULTIPLEXERS.has(name) ||
      runsPackageProgram(
        name,
        words.slice(1).map((word) => word.value),
      )
    ) {
      return blocked(`${name} decides by itself what runs, or with which rights`);
    } else if (!grammar) return result;
    else if (name === "env") {
      start = afterOptions(words, { switches: ENV_SWITCHES, valued: ENV_VALUED });
      for (let word = words[start ?? -1]; start && word?.value.includes("="); word = words[++start]) {
        result.assigned.push(word.value.slice(0, word.value.indexOf("=")));
      }
      if (start !== (second?.value === "--" ? 2 : 1)) result.obstacle ??= "env changes the environment";
    } else if ((grammar.only ?? platform) === platform) {
      start = afterOptions(words, grammar);
      start &&= start + (grammar.operands ?? 0);
    }

    const inner = words[start ?? -1];
    const foreseeable = words.slice(1, start).every((word) => word.expansion === "none");
    if (!inner || inner.value.startsWith("-") || !foreseeable)
      return blocked(`${name} is used in a way that we cannot read`);
    if (result.wrappers.length === MAX_WRAPPERS) return blocked(`more than ${MAX_WRAPPERS} wrappers`);
    result.wrappers.push(head);
    result.words = words.slice(start);
  }
}
