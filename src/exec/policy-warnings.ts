import { dirname } from "node:path";
import * as z from "zod/mini";
import { argPatternProblem, matchesPathPattern } from "../policy/allowlist/entries.ts";
import { type SafeBins, whyNotSafe } from "../policy/allowlist/safe-bins.ts";
import type { AllowlistEntry } from "../policy/document.ts";
import { rosterOf } from "../policy/exec-config.ts";
import { anyVersionOf, isGrant } from "../policy/grants/identity.ts";
import type { Surroundings } from "../policy/resolved.ts";
import { unknownConfigKeys, unknownDocumentKeys } from "../policy/unknown-keys.ts";
import { isNeverMatched, runsItsArguments } from "../shell/programs.ts";
import { configReader } from "../state/config/reader.ts";
import { type ListedGrant, listGrants } from "../state/grants/grants.ts";
import type { Judge } from "./judge.ts";
import { locateProgram, realPathOf } from "./resolve.ts";

export interface PolicyWarning {
  /** The entry or key, and its file. */
  subject: string;
  problem: string;
  fix: string;
}

type Flaw = Omit<PolicyWarning, "subject">;

function flawOfPath(pattern: string, where: Surroundings): Flaw | undefined {
  const path = pattern.startsWith("~/") ? where.home + pattern.slice(1) : pattern;
  if (!/^(\/|\*)/.test(path)) return { problem: "it is not an absolute path", fix: 'Begin it with "/" or "~/".' };
  const fixedDirectory = /^([^*?]*)\/[^/]*[*?]/.exec(path)?.[1];
  const isGlob = /[*?]/.test(path);
  const fixed = isGlob ? fixedDirectory : path;
  if (!fixed) return undefined;
  const real = realPathOf(fixed, isGlob ? "directory" : "file");
  if (!real && realPathOf(fixed, "directory"))
    return { problem: "it is a directory", fix: `Name a program in it, or use ${pattern.replace(/\/$/, "")}/*.` };
  if (!real) return { problem: `${fixed} does not exist`, fix: "Install the program, or remove the entry." };
  if (matchesPathPattern(fixed, real, { home: where.home, platform: process.platform })) return undefined;
  const fix = `Use ${real}${path.slice(fixed.length)}.`;
  return { problem: `entries are compared with real paths, and ${fixed} leads to ${real}`, fix };
}

function flawOf(entry: AllowlistEntry, where: Surroundings): Flaw | undefined {
  const pattern = entry.pattern.trim();
  const remove = "Remove the entry.";
  if (pattern.startsWith("=node-command:")) return undefined;
  if (pattern.startsWith("=command:"))
    return entry.source ? undefined : { problem: 'it lacks source: "allow-always"', fix: remove };
  const problem = argPatternProblem(entry);
  if (problem) return { problem, fix: "Correct the entry, or remove it." };
  if (pattern === "*")
    return entry.argPattern ? { problem: 'a lone "*" takes no argPattern', fix: "Name the program." } : undefined;
  if (isNeverMatched(pattern))
    return { problem: "a wrapper is never matched", fix: "List the program that it starts, or approve each use." };
  if (isGrant(entry) && !entry.argPattern && runsItsArguments(pattern, ""))
    return { problem: "a grant cannot leave open what a launcher starts", fix: remove };
  if (isGrant(entry) && anyVersionOf(pattern)) return flawOfPath(anyVersionOf(pattern) ?? "", where);

  const isGlob = /[*?]/.test(pattern);
  const found = !isGlob && locateProgram({ value: pattern, expansion: "none" }, where);
  if (!found && /\s-|^[^/~]*\s/.test(pattern))
    return { problem: "a pattern names only the program", fix: "Put the arguments in argPattern." };
  if (/[/\\~]/.test(pattern)) return flawOfPath(pattern, where);
  return isGlob || found
    ? undefined
    : { problem: "it is not found in PATH", fix: "Install it, or add its directory to the setting exec.path." };
}

function safeBinWarnings(safeBins: SafeBins, where: Surroundings): PolicyWarning[] {
  return safeBins.configured.flatMap((name) => {
    const realPath = locateProgram({ value: name, expansion: "none" }, where)?.realPath;
    const isTrusted = realPath && safeBins.trustedDirs.includes(dirname(realPath));
    const misplaced = realPath ? `${realPath} is not in a directory of safeBinTrustedDirs` : "it is not found in PATH";
    const problem = whyNotSafe(safeBins, name) ?? (isTrusted ? undefined : misplaced);
    const fix = "Correct that, or list it in the allowlist instead.";
    return problem ? [{ subject: `The entry ${name} of safeBins`, problem: `has no effect: ${problem}`, fix }] : [];
  });
}

/** Every grant and entry, each with the reason if it can never match. */
export function checkedGrants(judge: Judge): Promise<ListedGrant[]> {
  const where = { cwd: "/", home: judge.state.profile.openclawHome, searchPath: judge.searchPath() };
  return listGrants(judge.state, (entry) => flawOf(entry, where)?.problem);
}

/** Allowlist entries that can never match, of one agent or of all, and policy keys that have no effect. Writes nothing. */
export async function policyWarnings(judge: Judge, agentId?: string): Promise<PolicyWarning[]> {
  const { approvals, profile, env } = judge.state;
  const { document, json = "{}" } = await approvals.peek();
  const where = { cwd: "/", home: profile.openclawHome, searchPath: judge.searchPath() };
  const entries = Object.entries(document.agents)
    .filter(([id]) => agentId === undefined || id === agentId || id === "*")
    .flatMap(([id, { allowlist = [] }]) =>
      allowlist.flatMap((entry) => {
        const flaw = flawOf(entry, where);
        const subject = `The entry ${entry.pattern} of agents.${id}`;
        return flaw ? [{ subject, problem: `can never match: ${flaw.problem}`, fix: flaw.fix }] : [];
      }),
    );
  const agents =
    agentId === undefined
      ? ["main", ...Object.keys(document.agents), ...rosterOf(judge.state.execConfig()).map(({ id }) => id)]
      : [agentId];
  const safeBins = agents.flatMap((id) => safeBinWarnings(judge.policy(document, id).safeBins, where));
  const keys = [
    ...unknownDocumentKeys(JSON.parse(json)).map((key) => `${key} in the approvals document`),
    ...unknownConfigKeys(configReader(profile, env, z.unknown())()).map((key) => `${key} in openclaw.json`),
  ];
  const fix = "Correct its spelling or its place, or remove it.";
  return [
    ...entries,
    ...new Map(safeBins.map((warning) => [warning.subject, warning])).values(),
    ...keys.map((key) => ({ subject: `The key ${key}`, problem: "is unknown and has no effect", fix })),
  ];
}
