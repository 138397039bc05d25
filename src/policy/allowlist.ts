import { posix } from "node:path";
import type { AllowlistEntry } from "./document.ts";
import { matchesGlob } from "./glob.ts";

/** What an allowlist entry is compared with. */
export interface Candidate {
  /** Absent when the program was not found. */
  realPath?: string;
  /** The name looked up in PATH. Absent when the command gave a path. */
  bareName?: string;
  args: readonly string[];
  /** Absent after a `cd`. */
  cwd?: string;
  /** A shell runs whatever its arguments say, so its path alone is not enough. */
  needsArgPattern?: boolean;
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

/** A pattern that stands for one command line. "=command" authorises it; "=node-command" only tells the Gateway. */
export function commandMarker(kind: "=command" | "=node-command", commandText: string): string {
  return `${kind}:${Bun.SHA256.hash(commandText, "hex").slice(0, 16)}`;
}

export function matchesPathPattern(pattern: string, path: string, { home, platform }: Machine): boolean {
  const unaliased = (text: string): string =>
    platform === "darwin" ? text.replace(/^\/private(?=\/var(\/|$))/, "") : text;
  const expanded = pattern.startsWith("~/") ? home + pattern.slice(1) : pattern;
  return !path.includes("/../") && matchesGlob(unaliased(expanded), unaliased(path));
}

function namesProgram(pattern: string, { realPath, bareName }: Candidate, machine: Machine): boolean {
  if (realPath === undefined) return false;
  if (/[/\\~]/.test(pattern)) return matchesPathPattern(pattern, realPath, machine);
  return pattern !== "*" && bareName !== undefined && matchesGlob(pattern, bareName);
}

function matchesExpression(expression: string, args: readonly string[]): boolean {
  const subject = expression.includes("\0") ? `${args.join("\0")}\0${args.length === 0 ? "\0" : ""}` : args.join(" ");
  try {
    return new RegExp(expression).test(subject);
  } catch {
    return false;
  }
}

/** A lone `*` wins, then the first entry whose argPattern fits, then the first without one. */
export function findEntry(
  entries: readonly AllowlistEntry[],
  candidate: Candidate,
  machine: Machine,
): AllowlistEntry | undefined {
  let byArguments: AllowlistEntry | undefined;
  let byPath: AllowlistEntry | undefined;
  let exact: string | undefined;
  for (const entry of entries) {
    const { argPattern } = entry;
    const pattern = entry.pattern.trim();
    if (isInert(entry)) continue;
    if (pattern === "*" && !argPattern) return entry;
    if (byArguments || !namesProgram(pattern, candidate, machine)) continue;
    if (!argPattern) byPath ??= entry;
    else if (argPattern.startsWith(EXACT_PREFIX)) {
      exact ??= candidate.cwd && exactArgPattern(candidate.args, candidate.cwd);
      if (argPattern === exact) byArguments = entry;
    } else if (matchesExpression(argPattern, candidate.args)) byArguments = entry;
  }
  return byArguments ?? (candidate.needsArgPattern ? undefined : byPath);
}

/** Grants from releases that did not bind the directory no longer match anything. */
function isInert({ argPattern = "", source }: AllowlistEntry): boolean {
  return argPattern.startsWith("sha256:argv:") || (source === "allow-always" && !argPattern.startsWith(EXACT_PREFIX));
}
