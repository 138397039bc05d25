import { posix } from "node:path";
import { matchesGlob } from "../../base/glob.ts";
import type { Checked } from "../../base/schema.ts";
import type { AllowlistEntry } from "../document.ts";
import { anyVersionOf, isGrant } from "../grants/identity.ts";
import { type ArgPattern, Budget, compileArgPattern } from "./arg-pattern.ts";

/** What an allowlist entry is compared with. */
export interface Candidate {
  /** Absent when the program was not found. */
  realPath?: string;
  /** The name looked up in PATH. Absent when the command gave a path. */
  bareName?: string;
  /** As far as they are known. */
  args: readonly string[];
  /** Further arguments are computed at run time. */
  moreArgs?: boolean;
  isGrantedName?(grant: AllowlistEntry): boolean;
  /** Absent when it cannot be foreseen. */
  cwd?: string;
  /** A shell runs whatever its arguments say, so its path alone is not enough. */
  needsArgPattern?: boolean;
  /** It runs what its arguments say, so only an entry written by hand may leave them open. */
  runsItsArguments?: boolean;
}

export interface Machine {
  home: string;
  platform: NodeJS.Platform;
}

const EXACT_PREFIX = "sha256:cwd-argv:v1:";

/** The argPattern of a grant: these arguments in this directory. */
export function exactArgPattern(args: readonly string[], cwd: string): string {
  const field = (text: string): string => `${Buffer.byteLength(text)}\0${text}\0`;
  const subject = `${field(posix.normalize(cwd.replaceAll("\\", "/")))}${args.length}\0${args.map(field).join("")}`;
  return EXACT_PREFIX + Bun.SHA256.hash(subject, "hex");
}

/** With a NUL in the expression, upstream puts one after each argument, so a word cannot be a longer word's start. */
export function firstArgumentIs(word: string): string {
  return `^${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}\0`;
}

export function firstArgumentOf(argPattern: string): string | undefined {
  return /^\^((?:\\\W|[^\\^$.*+?()[\]{}|\0])+)\0$/.exec(argPattern)?.[1]?.replace(/\\(.)/gs, "$1");
}

/** A pattern that stands for one command line. "=command" authorises it; "=node-command" only tells the Gateway. */
export function commandMarker(kind: "=command" | "=node-command", commandText: string): string {
  return `${kind}:${Bun.SHA256.hash(commandText, "hex").slice(0, 16)}`;
}

function unaliased(path: string, platform: NodeJS.Platform): string {
  return platform === "darwin" ? path.replace(/^\/private(?=\/var(\/|$))/, "") : path;
}

export function matchesPathPattern(pattern: string, path: string, { home, platform }: Machine): boolean {
  const expanded = pattern.startsWith("~/") ? home + pattern.slice(1) : pattern;
  return matchesGlob(unaliased(expanded, platform), unaliased(path, platform)) && !path.includes("/../");
}

function namesProgram(entry: AllowlistEntry, pattern: string, candidate: Candidate, machine: Machine): boolean {
  const { realPath, bareName, isGrantedName } = candidate;
  if (realPath === undefined) return false;
  if (isGrant(entry) && pattern.startsWith("/")) {
    const isFile = matchesPathPattern(anyVersionOf(pattern) ?? pattern, realPath, machine);
    return isFile && isGrantedName?.(entry) !== false;
  }
  // The last character rules out most of a long list.
  const last = pattern[pattern.length - 1] ?? "";
  if (last !== "*" && last !== "?" && !realPath.endsWith(last) && !bareName?.endsWith(last)) return false;
  if (/[/\\~]/.test(pattern)) return matchesPathPattern(pattern, realPath, machine);
  return pattern !== "*" && bareName !== undefined && matchesGlob(pattern, bareName);
}

const compiled = new WeakMap<AllowlistEntry, Checked<ArgPattern>>();

/** Compiled when a command first names the entry's program. */
function expressionOf(entry: AllowlistEntry): Checked<ArgPattern> {
  const expression = compiled.get(entry) ?? compileArgPattern(entry.argPattern ?? "");
  compiled.set(entry, expression);
  return expression;
}

/** The arguments as an argPattern with a NUL in it sees them. */
export function separatedByNul(args: readonly string[]): string {
  return `${args.join("\0")}\0${args.length === 0 ? "\0" : ""}`;
}

/** Why an entry's argPattern fits no arguments at all. */
export function argPatternProblem(entry: AllowlistEntry): string | undefined {
  if (isInert(entry)) return "it is a grant from a release that did not bind the directory";
  if (!entry.argPattern || entry.argPattern.startsWith(EXACT_PREFIX)) return undefined;
  const expression = expressionOf(entry);
  return expression.ok ? undefined : `its argPattern cannot be evaluated: ${expression.problem}`;
}

/** A lone `*` wins, then the first entry whose argPattern fits, then the first without one. */
export function findEntry(
  entries: readonly AllowlistEntry[],
  candidate: Candidate,
  machine: Machine,
  budget = new Budget(),
): AllowlistEntry | undefined {
  let byArguments: AllowlistEntry | undefined;
  let byPath: AllowlistEntry | undefined;
  let exact: string | undefined;
  let spaced: string | undefined;
  let separated: string | undefined;
  for (const entry of entries) {
    const { argPattern } = entry;
    const pattern = entry.pattern.trim();
    if (pattern.startsWith("=") || isInert(entry)) continue;
    if (pattern === "*" && !argPattern) return entry;
    if (byArguments || !namesProgram(entry, pattern, candidate, machine)) continue;
    if (!argPattern) byPath ??= candidate.runsItsArguments && isGrant(entry) ? undefined : entry;
    else if (candidate.moreArgs) {
      // Only a pattern that leaves the rest open can be sure of arguments that are not known yet.
      if (candidate.args.length > 0 && firstArgumentOf(argPattern) === candidate.args[0]) byArguments = entry;
    } else if (argPattern.startsWith(EXACT_PREFIX)) {
      exact ??= candidate.cwd && exactArgPattern(candidate.args, candidate.cwd);
      if (argPattern === exact) byArguments = entry;
    } else if (!budget.exhausted) {
      spaced ??= candidate.args.join(" ");
      separated ??= separatedByNul(candidate.args);
      const expression = expressionOf(entry);
      if (expression.ok && expression.value(argPattern.includes("\0") ? separated : spaced, budget))
        byArguments = entry;
    }
  }
  return byArguments ?? (candidate.needsArgPattern ? undefined : byPath);
}

/** Grants from releases that did not bind the directory no longer match anything. */
export function isInert({ pattern, argPattern = "", source }: AllowlistEntry): boolean {
  if (pattern.startsWith("=")) return false;
  return argPattern.startsWith("sha256:argv:") || (source === "allow-always" && !argPattern.startsWith(EXACT_PREFIX));
}
