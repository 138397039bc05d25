import type { Step } from "../shell/command.ts";
import { candidateOf, coverOf, subjectOf } from "./allowlist/coverage.ts";
import { commandMarker, separatedByNul } from "./allowlist/entries.ts";
import { decide } from "./decide.ts";
import { type AllowlistEntry, type ApprovalsDocument, sectionOf } from "./document.ts";
import { effectivePolicy, type Policy } from "./effective.ts";
import { configLayers, type ExecConfig } from "./exec-config.ts";
import type { ResolvedCommand } from "./resolved.ts";
import type { Rule } from "./rules/rule-set.ts";

/** One edit. `where` is a layer, named as a verdict names it. */
export type Change =
  | { kind: "set"; where: string; key: string; value: string | boolean }
  | { kind: "add-entry"; where: string; entry: AllowlistEntry }
  | { kind: "remove-rule"; where: string; rule: Rule };

/** An entry for this program or script with just these arguments. */
function entryFor(command: ResolvedCommand, step: Step): AllowlistEntry[] {
  const { realPath, args, moreArgs } = candidateOf(command, step, subjectOf(step));
  if (!realPath || moreArgs || /[*?]/.test(realPath)) return [];
  const subject = args.every((arg) => /^\S+$/.test(arg)) ? args.join(" ") : separatedByNul(args);
  return [{ pattern: realPath, argPattern: `^${subject.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$` }];
}

/** Copies of the policy's files, with the edits that were tried on them. */
class Draft {
  readonly changes: Change[] = [];
  private readonly document: ApprovalsDocument;
  private readonly config: ExecConfig;
  private readonly section: string;

  constructor(
    document: ApprovalsDocument,
    config: ExecConfig,
    private readonly agentId: string,
  ) {
    this.document = structuredClone(document);
    this.config = structuredClone(config);
    this.section = `agents.${agentId} in the approvals document`;
  }

  policy(): Policy {
    return effectivePolicy(this.document, this.config, this.agentId);
  }

  /** Several layers may each hold the value that is in the way. */
  relax(key: "security" | "ask", from: string, to: string): void {
    for (let now = this.policy()[key]; now.value === from; now = this.policy()[key]) {
      const layer = configLayers(this.config, this.agentId).find(([where]) => where === now.source)?.[1];
      if (layer) this.set(now.source, layer, layer.mode ? "mode" : key, to);
      else this.set(this.section, this.own(), key, to);
    }
  }

  allowInlineCode(): void {
    for (const [where, layer] of configLayers(this.config, this.agentId)) {
      if (layer.strictInlineEval) this.set(where, layer, "strictInlineEval", false);
    }
  }

  add(entries: AllowlistEntry[]): void {
    const own = this.own();
    for (const entry of new Map(entries.map((entry) => [JSON.stringify(entry), entry])).values()) {
      own.allowlist = [...(own.allowlist ?? []), entry];
      this.changes.push({ kind: "add-entry", where: this.section, entry });
    }
  }

  private own(): ApprovalsDocument["agents"][string] {
    const own = sectionOf(this.document, this.agentId) ?? {};
    this.document.agents[this.agentId] = own;
    return own;
  }

  private set(where: string, layer: object, key: string, value: string | boolean): void {
    Object.assign(layer, { [key]: value });
    this.changes.push({ kind: "set", where, key, value });
  }
}

/**
 * The fewest and narrowest edits after which the command runs unasked, each set tried on a copy of the policy.
 * It never proposes security=full, so there may be none.
 */
export function remedyFor(
  command: ResolvedCommand,
  agentId: string,
  document: ApprovalsDocument,
  config: ExecConfig,
): Change[] | undefined {
  const ways: ((policy: Policy) => AllowlistEntry[])[] = [
    () => [],
    (policy) =>
      command.steps.flatMap((step) =>
        coverOf(command, step, policy, []).by === "nothing" ? entryFor(command, step) : [],
      ),
    // What no entry for a program can match is granted by its whole text. That cannot supply a missing program.
    () =>
      command.hazards.length > 0 ||
      command.steps.every(({ kind, program }) => kind === "builtin" || command.files.has(program))
        ? [{ pattern: commandMarker("=command", command.text), source: "allow-always" }]
        : [],
  ];
  for (const inlineCode of [false, true]) {
    for (const entriesUnder of ways) {
      const draft = new Draft(document, config, agentId);
      draft.relax("security", "deny", "allowlist");
      draft.relax("ask", "always", "on-miss");
      if (inlineCode) draft.allowInlineCode();
      draft.add(entriesUnder(draft.policy()));
      if (decide({ skillBins: [] }, command, draft.policy()).kind === "allow") return draft.changes;
    }
  }
  return undefined;
}
