// A grant from the first release names a file, but not which of the file's names it was given for.
import { basename } from "node:path";
import type { AllowlistEntry } from "../policy/document.ts";
import type { Surroundings } from "../policy/resolved.ts";
import type { HostDatabase } from "../state/host-database.ts";
import { locateProgram } from "./resolve.ts";

const WIDE = "SELECT command, cwd FROM audit WHERE kind = 'grant' AND reason LIKE ?";
const EXACT = "SELECT command, cwd FROM audit WHERE kind = 'answer' AND reason LIKE ? ORDER BY id DESC LIMIT 200";
const MAX_WORDS = 8;

type Use = { command: string | null; cwd: string | null };

/** The names under which the commands that led to a grant started its file, by the audit or else by the grant's last use. */
export function recallNames(grant: AllowlistEntry, database: HostDatabase, where: Surroundings): string[] {
  const namesIn = (uses: readonly Use[]): string[] =>
    uses.flatMap(({ command, cwd }) => {
      const words = (command ?? "").split(/[\s"']+/, MAX_WORDS);
      const leadsToFile = (value: string): boolean =>
        locateProgram({ value, expansion: "none" }, { ...where, cwd: cwd ?? undefined })?.realPath === grant.pattern;
      return words
        .filter(leadsToFile)
        .slice(0, 1)
        .map((word) => basename(word));
    });
  const recorded = (query: string, reason: string): string[] =>
    namesIn(database.read((db) => db.query<Use, [string]>(query).all(reason)) ?? []);

  const given = recorded(WIDE, `grant ${grant.id},%`);
  if (given.length > 0) return given;
  return grant.source
    ? recorded(EXACT, "allow-always%")
    : namesIn([{ command: grant.lastUsedCommand ?? null, cwd: null }]);
}
