import type { InputQueue } from "../../desktop/input-queue.ts";
import { AuditReader } from "../../state/audit/reader.ts";
import type { AuditRecord } from "../../state/audit/record.ts";
import type { State } from "../../state/state.ts";
import type { SyntheticInput } from "./prompt-queue.ts";

/** An action that began this long before may still have been under way. */
const LONGEST_ACTION_MS = 10 * 60_000;

function mayType({ kind, command = "" }: AuditRecord): boolean {
  return kind === "bridge" || (kind === "device" && command.startsWith("computer.act"));
}

/** The audit knows of all input, since an action whose start cannot be recorded does not happen. */
export function syntheticInput(queue: InputQueue, { database }: State): SyntheticInput {
  return {
    close: () => queue.close(),
    usedSince(sinceMs) {
      const lastedUntilThen = ({ atMs, durationMs = Infinity }: AuditRecord): boolean => atMs + durationMs >= sinceMs;
      const pages = new AuditReader(database, { sinceMs: sinceMs - LONGEST_ACTION_MS }).pages();
      return pages.some((page) => page.some((record) => mayType(record) && lastedUntilThen(record)));
    },
  };
}
