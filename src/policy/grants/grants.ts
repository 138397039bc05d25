import { shellScriptOf } from "../../shell/command.ts";
import { mayRunInlineCode } from "../../shell/inline-code.ts";
import { isInterpreter } from "../../shell/programs.ts";
import { type Cover, candidateOf, whyUnreadable } from "../allowlist/coverage.ts";
import { commandMarker, exactArgPattern, isInert } from "../allowlist/entries.ts";
import { type AllowlistEntry, type ApprovalsDocument, isTimed, sectionOf, withAllowlist } from "../document.ts";
import type { ResolvedCommand } from "../resolved.ts";

/** What "always" would store, in the shape that the Gateway calls `allowAlwaysCoverage`. */
export interface Grant {
  /** The patterns stand for the whole command line, not only for a script in it. */
  complete: boolean;
  patterns: { pattern: string; argPattern: string }[];
}

/** Noting a use rewrites the whole document, so the same use is noted at most this often. */
const USAGE_GRAIN_MS = 5000;

export const NO_GRANT: Grant = { complete: false, patterns: [] };

/** One program or shell script, with these arguments, in this directory. A chain or an interpreter gets none. */
export function grantFor(command: ResolvedCommand, strictInlineEval: boolean): Grant {
  const [step, another] = command.steps;
  if (step?.kind !== "program" || another || whyUnreadable(command)) return NO_GRANT;
  const words = step.shellCall ? shellScriptOf(step) : [step.program, ...step.args];
  const { realPath, args } = candidateOf(command, step, words);
  // A "*" in a file's name would turn the stored path into a glob.
  if (!realPath || /[*?]/.test(realPath)) return NO_GRANT;
  const interpreter = [step.program.value, realPath].find(isInterpreter);
  if (interpreter && (!strictInlineEval || mayRunInlineCode(interpreter, args))) return NO_GRANT;
  return {
    complete: !step.shellCall,
    patterns: [{ pattern: realPath, argPattern: exactArgPattern(args, command.cwd) }],
  };
}

/** Short, and the same whenever the same thing is granted. */
export function grantId(agentId: string, { pattern, argPattern }: AllowlistEntry): string {
  return Bun.SHA256.hash(JSON.stringify([agentId, pattern, argPattern ?? ""]), "hex").slice(0, 8);
}

/** The entries that "always" stores. The marker tells a Gateway that the whole command line is granted. */
export function entriesOf({ complete, patterns }: Grant, commandText: string): AllowlistEntry[] {
  return [...patterns, ...(complete ? [{ pattern: commandMarker("=node-command", commandText) }] : [])];
}

/** The one writer of lasting grants. */
export function withGrants(
  document: ApprovalsDocument,
  agentId: string,
  grants: readonly AllowlistEntry[],
  now: number,
): ApprovalsDocument {
  const existing = sectionOf(document, agentId)?.allowlist ?? [];
  const added = grants
    .filter(
      (grant) => !existing.some((entry) => grantId(agentId, entry) === grantId(agentId, grant) && !isInert(entry)),
    )
    .map(({ pattern, argPattern }) => ({
      id: grantId(agentId, { pattern, argPattern }),
      pattern,
      argPattern,
      // Upstream ignores an "allow-always" entry that is not exact, so a wider one is stored as if written by hand.
      ...((pattern.startsWith("=") || argPattern?.startsWith("sha256:")) && {
        source: "allow-always",
        lastUsedAt: now,
      }),
    }));
  return added.length > 0 ? withAllowlist(document, agentId, [...existing, ...added]) : document;
}

/** Notes on each entry that let a command run when it did so, and for what. */
export function withUsage(
  document: ApprovalsDocument,
  command: ResolvedCommand,
  covers: readonly Cover[],
  now: number,
): ApprovalsDocument {
  const used = new Map<AllowlistEntry, AllowlistEntry>();
  for (const cover of covers) {
    if (cover.by !== "entry" || isTimed(cover.entry)) continue;
    const { entry, step } = cover;
    // A grant hides its arguments behind a hash, so their text is not stored beside it.
    const lastUsedCommand = entry.argPattern?.startsWith("sha256:") ? undefined : command.text;
    used.set(entry, {
      ...entry,
      lastUsedAt: now,
      lastUsedCommand,
      lastResolvedPath: command.files.get(step.program)?.realPath,
    });
  }
  if ([...used].every(([entry, next]) => repeatsNote(entry, next, now))) return document;
  const agents = Object.entries(document.agents).map(([id, section]) => [
    id,
    { ...section, allowlist: section.allowlist?.map((entry) => used.get(entry) ?? entry) },
  ]);
  return { ...document, agents: Object.fromEntries(agents) };
}

function repeatsNote(noted: AllowlistEntry, next: AllowlistEntry, now: number): boolean {
  return (
    Math.abs(now - (noted.lastUsedAt ?? 0)) < USAGE_GRAIN_MS &&
    noted.lastUsedCommand === next.lastUsedCommand &&
    noted.lastResolvedPath === next.lastResolvedPath
  );
}
