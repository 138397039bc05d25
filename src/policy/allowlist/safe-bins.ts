import { posix } from "node:path";
import { wordSet } from "../../base/word-set.ts";
import type { ExecConfigLayer } from "../exec-config.ts";

interface Profile {
  valueFlags: ReadonlySet<string>;
  switches: ReadonlySet<string>;
  minOperands: number;
  maxOperands: number;
  /** Refused flags that could be taken for the abbreviation of an allowed one. */
  denied?: readonly string[];
}

/** Filters that need no entry while they can read nothing but their standard input. */
export interface SafeBins {
  profiles: ReadonlyMap<string, Profile>;
  trustedDirs: readonly string[];
  /** The names that the config lists. */
  configured: readonly string[];
}

function profile(valueFlags: string, switches: string, minOperands = 0, maxOperands = 0): Profile {
  return { valueFlags: wordSet(valueFlags), switches: wordSet(switches), minOperands, maxOperands };
}

const QUIET_OR_VERBOSE = "--quiet --silent --verbose --zero-terminated -q -v -z";

const DEFAULT_BINS = ["cut", "uniq", "head", "tail", "tr", "wc"];

const BUILT_IN_PROFILES: ReadonlyMap<string, Profile> = new Map(
  Object.entries({
    cut: profile(
      "--bytes --characters --fields --delimiter --output-delimiter -b -c -f -d",
      "--complement --only-delimited --zero-terminated -n -s -z",
    ),
    uniq: profile(
      "--skip-fields --skip-chars --check-chars --group -f -s -w",
      "--count --repeated --unique --ignore-case --zero-terminated -c -d -u -i -z",
    ),
    head: profile("--lines --bytes -n -c", QUIET_OR_VERBOSE),
    tail: profile("--lines --bytes --sleep-interval --max-unchanged-stats --pid -n -c", QUIET_OR_VERBOSE),
    tr: profile("", "--complement --delete --squeeze-repeats --truncate-set1 -C -c -d -s -t", 1, 2),
    wc: profile("", "--bytes --chars --lines --max-line-length --words -L -c -l -m -w"),
    grep: {
      ...profile(
        `--regexp --max-count --after-context --before-context --context --devices --binary-files --exclude --include
          --label -e -m -A -B -C -D`,
        "",
      ),
      denied: ["--exclude-from", "--dereference-recursive", "--directories", "--recursive"],
    },
    sort: {
      ...profile("--key --field-separator --buffer-size --parallel --batch-size -k -t -S", ""),
      denied: ["--files0-from"],
    },
  }),
);

/** Their operands are programs, so no profile can make them safe. */
const NEVER_SAFE = wordSet("awk gawk mawk nawk sed gsed jq");
/** GNU takes this flag's value only after "=", so a separate word would be read as a file. */
const ATTACHED_VALUE_ONLY = "--group";
const MAX_CLUSTER = 16;

/** `layers` come with the one that wins first. */
export function safeBinsOf(layers: readonly ExecConfigLayer[]): SafeBins {
  const known = new Map(BUILT_IN_PROFILES);
  for (const [name, custom] of layers.toReversed().flatMap((layer) => Object.entries(layer.safeBinProfiles ?? {}))) {
    const valueFlags = custom.allowedValueFlags?.filter((flag) => !custom.deniedFlags?.includes(flag)) ?? [];
    const usage = profile(valueFlags.join(" "), "", custom.minPositional, custom.maxPositional ?? Infinity);
    known.set(name.trim().toLowerCase(), { ...usage, denied: custom.deniedFlags });
  }
  const listed = layers.find((layer) => layer.safeBins !== undefined);
  const enabled = listed ? (listed.safeBins ?? []).map((name) => name.trim().toLowerCase()) : DEFAULT_BINS;
  const extraDirs = layers.flatMap((layer) => layer.safeBinTrustedDirs ?? []).filter(posix.isAbsolute);
  return {
    profiles: new Map([...known].filter(([name]) => enabled.includes(name) && !NEVER_SAFE.has(name))),
    configured: listed ? enabled : [],
    trustedDirs: ["/bin", "/usr/bin", ...extraDirs.map((dir) => posix.resolve(dir))],
  };
}

export function isSafeBinUse(safeBins: SafeBins, name: string, realPath: string, args: readonly string[]): boolean {
  const usage = safeBins.profiles.get(name);
  if (!usage || !safeBins.trustedDirs.includes(posix.dirname(realPath))) return false;
  const isStock = DEFAULT_BINS.includes(name) && usage === BUILT_IN_PROFILES.get(name);
  // No value of these filters is ever a file's name, and `head -20` is `head -n 20`.
  const isValue = isStock ? (value: string | undefined) => value !== undefined : isPlainValue;
  const rest = isStock && /^(head|tail)$/.test(name) && /^-\d+$/.test(args[0] ?? "") ? args.slice(1) : args;
  const operands = operandsOf(rest, usage, isValue)?.filter((operand) => operand !== "" && operand !== "-");
  return !!operands?.every(isValue) && operands.length >= usage.minOperands && operands.length <= usage.maxOperands;
}

/** Why naming a program in `safeBins` does nothing, wherever it is installed. */
export function whyNotSafe({ profiles }: SafeBins, name: string): string | undefined {
  if (NEVER_SAFE.has(name)) return "its operands are code, so it is never a safe bin";
  return profiles.has(name) ? undefined : "it has no entry in safeBinProfiles";
}

function isPlainValue(value: string | undefined): boolean {
  return !!value && !/^\s*(\.{0,2}\/|~|[A-Za-z]:[\\/])|[*?[\]]|\$[\w@!$#{(-]/.test(value);
}

/** Undefined when a flag is unknown, or its value could name a file. */
function operandsOf(args: readonly string[], usage: Profile, isValue: typeof isPlainValue): string[] | undefined {
  const operands: string[] = [];
  const remaining = args.values();
  for (const arg of remaining) {
    if (arg === "--") return [...operands, ...remaining];
    if (!arg.startsWith("-") || arg === "-") {
      operands.push(arg);
      continue;
    }
    const [flag, attached] = arg.startsWith("--") ? splitLongFlag(arg, usage) : splitShortFlags(arg, usage);
    const fits = usage.valueFlags.has(flag)
      ? isValue(attached ?? (flag === ATTACHED_VALUE_ONLY ? undefined : remaining.next().value))
      : usage.switches.has(flag) && attached === undefined;
    if (!fits) return undefined;
  }
  return operands;
}

/** Completes an abbreviation that fits one known flag. */
function splitLongFlag(arg: string, usage: Profile): [flag: string, value?: string] {
  const equals = arg.indexOf("=");
  const typed = equals < 0 ? arg : arg.slice(0, equals);
  const known = [...usage.valueFlags, ...usage.switches, ...(usage.denied ?? [])];
  const [only, another] = known.filter((flag) => flag.startsWith(typed));
  return [only && !another ? only : typed, equals < 0 ? undefined : arg.slice(equals + 1)];
}

/** Skips the leading switches of a cluster such as `-qn5`, and gives the flag that ends it. */
function splitShortFlags(arg: string, usage: Profile): [flag: string, value?: string] {
  let index = 1;
  while (index < Math.min(arg.length - 1, MAX_CLUSTER) && usage.switches.has(`-${arg[index]}`)) index++;
  return [`-${arg[index]}`, arg.slice(index + 1) || undefined];
}
