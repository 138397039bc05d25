import { mayRunInlineCode } from "../../shell/inline-code.ts";
import { maskedText } from "../../shell/mask.ts";
import { isInterpreter } from "../../shell/programs.ts";
import { valuesOf } from "../../shell/word.ts";
import { type Cover, coverOf, hazardsOf } from "../allowlist/coverage.ts";
import { commandMarker, isInert } from "../allowlist/entries.ts";
import { type AllowlistEntry, type ApprovalsDocument, isTimed, sectionOf, withAllowlist } from "../document.ts";
import type { Policy } from "../effective.ts";
import type { ResolvedCommand } from "../resolved.ts";
import { type Granted, grantedBy, grantId, idWithName, isGrant } from "./identity.ts";
import { widthsOf } from "./widths.ts";

/** What "always" would store. The Gateway calls it `allowAlwaysCoverage`. */
export interface Grant {
  /** The patterns stand for the whole command line, not only for a script in it. */
  complete: boolean;
  patterns: Granted[];
}

/** Noting a use rewrites the whole document, so the same use is noted at most this often. */
const USAGE_GRAIN_MS = 5000;
const MAX_NOTED_CHARS = 1000;

export const NO_GRANT: Grant = { complete: false, patterns: [] };

/**
 * Each unlisted program or shell script, with these arguments, in its directory. As upstream, an interpreter gets none
 * unless `strictInlineEval` is on and it runs a file.
 */
export function grantFor(command: ResolvedCommand, policy: Policy): Grant {
  const isAlone = command.steps.length === 1;
  const steps = command.steps.filter(
    (step) => step.kind === "program" && (isAlone || coverOf(command, step, policy, []).by === "nothing"),
  );
  const patterns = steps.flatMap((step) => {
    const [width] = widthsOf(command, step, () => false);
    const interpreter = [step.program.value, width?.pattern ?? ""].find(isInterpreter);
    const isCode = interpreter && (!policy.strictInlineEval || mayRunInlineCode(interpreter, valuesOf(step.args)));
    return width?.scope === "exact" && !isCode ? [width] : [];
  });
  if (patterns.length === 0 || patterns.length < steps.length || hazardsOf(command, policy).length > 0) return NO_GRANT;
  return { complete: isAlone && !steps[0]?.shellCall, patterns };
}

/** The entries that "always" stores. The marker tells a Gateway that the whole command line is granted. */
export function entriesOf({ complete, patterns }: Grant, commandText: string): Granted[] {
  return [...patterns, ...(complete ? [{ pattern: commandMarker("=node-command", commandText) }] : [])];
}

export function entryOf(agentId: string, granted: Granted): AllowlistEntry {
  const { pattern, argPattern, name } = granted;
  // Upstream ignores an "allow-always" entry that is not exact, so a wider one is stored as if written by hand.
  const isExact = pattern.startsWith("=") || argPattern?.startsWith("sha256:");
  return {
    id: idWithName(grantId(agentId, granted), name),
    pattern,
    argPattern,
    ...(isExact && { source: "allow-always" }),
  };
}

/** The one writer of lasting grants. A new one takes the place of the same grant without a name. */
export function withGrants(
  document: ApprovalsDocument,
  agentId: string,
  grants: readonly Granted[],
  now: number,
): ApprovalsDocument {
  const existing = sectionOf(document, agentId)?.allowlist ?? [];
  const wanted = new Map(grants.map((grant) => [grantId(agentId, grant), entryOf(agentId, grant)]));
  const added = [...wanted.values()].filter(({ id }) => !existing.some((entry) => entry.id === id && !isInert(entry)));
  if (added.length === 0) return document;
  const isReplaced = (entry: AllowlistEntry): boolean =>
    isGrant(entry) && added.some((other) => other === wanted.get(grantId(agentId, grantedBy(entry))));
  const stamped = added.map((entry) => (entry.source ? { ...entry, lastUsedAt: now } : entry));
  return withAllowlist(document, agentId, [...existing.filter((entry) => !isReplaced(entry)), ...stamped]);
}

/** Notes on each entry that let a command run when it did so, and for what. */
export function withUsage(
  document: ApprovalsDocument,
  command: ResolvedCommand,
  covers: readonly Cover[],
  now: number,
): ApprovalsDocument {
  const used = new Map<AllowlistEntry, AllowlistEntry>();
  let text: string | undefined;
  for (const cover of covers) {
    if (cover.by !== "entry" || isTimed(cover.entry)) continue;
    const { entry, step } = cover;
    // A grant hides its arguments behind a hash, so their text is not stored beside it.
    text ??= maskedText(valuesOf(command.words)).slice(0, MAX_NOTED_CHARS).toWellFormed();
    const lastUsedCommand = entry.argPattern?.startsWith("sha256:") ? undefined : text;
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
