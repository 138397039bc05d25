import { posix } from "node:path";
import { programName } from "../word.ts";
import { fitArguments } from "./arguments.ts";
import { type Fit, fitOf, type Term } from "./term.ts";

export interface Rule {
  /** Its place in the file, from 1. */
  readonly number: number;
  readonly decision: "deny" | "ask";
  readonly argv: readonly string[];
  readonly reason?: string;
  readonly agent?: string;
}

/** One program that a command may start. */
export interface Call {
  /** Every name and path that it goes by. Absent when it could be any program. */
  readonly names?: readonly string[];
  readonly args: readonly Term[];
  /** It rests on a guess about a wrapper's options. */
  readonly doubtful?: boolean;
}

export interface RuleHit {
  readonly rule: Rule;
  /** False when that depends on what is known only at run time. Then even a deny rule asks. */
  readonly certain: boolean;
  readonly decision: "deny" | "ask";
}

export function describeHit({ rule, certain }: RuleHit): string {
  const name = `rule ${rule.number} in rules.json5 (${rule.decision} ${rule.argv.join(" ")})`;
  const finding = certain ? "matches" : "may match, which cannot be known before the command runs";
  return `${name} ${finding}${rule.reason ? `: ${rule.reason}` : ""}`;
}

function isProgram(pattern: string, name: string): boolean {
  const text = pattern.includes("/") ? name : posix.basename(name);
  return fitOf(pattern.toLowerCase(), { text: text.toLowerCase() }) === "yes";
}

function fitCall({ argv: [program = "", ...patterns] }: Rule, { names, args, doubtful }: Call): Fit {
  if (!names) return "maybe";
  const named = names.some((name) => isProgram(program, name));
  // A file that was not found may be the rule's by the time it runs.
  const unplaced = !names.some((name) => name.startsWith("/")) && isProgram(programName(program), names[0] ?? "");
  const fit = named || (unplaced && !program.endsWith("*")) ? fitArguments(programName(program), patterns, args) : "no";
  return fit === "yes" && (doubtful || !named) ? "maybe" : fit;
}

/** A request that names no agent could be from any. */
export function binds({ agent }: Rule, agentId: string | undefined): boolean {
  return agent === undefined || agentId === undefined || fitOf(agent, { text: agentId.toLowerCase() }) === "yes";
}

function strictness({ decision, certain }: RuleHit): number {
  return decision === "deny" ? 2 : Number(certain);
}

/** The owner's deny and ask rules, indexed by program. */
export class RuleSet {
  private readonly byName: Map<string, Rule[]>;
  private readonly globbed: Rule[];

  constructor(readonly all: readonly Rule[]) {
    this.byName = Map.groupBy(all, ({ argv }) => programName(argv[0] ?? "").replace(/.*[*?].*/s, "*"));
    this.globbed = this.byName.get("*") ?? [];
  }

  /** The strictest rule that any of the calls meets; among equals, the first in the file. */
  strictest(calls: readonly Call[], agentId: string | undefined): RuleHit | undefined {
    let best: RuleHit | undefined;
    const unknown = calls.find((call) => !call.names);
    for (const call of calls.filter((each) => each.names || each === unknown)) {
      for (const rule of this.candidates(call)) {
        const fit = binds(rule, agentId) ? fitCall(rule, call) : "no";
        if (fit === "no") continue;
        const hit: RuleHit = { rule, certain: fit === "yes", decision: fit === "yes" ? rule.decision : "ask" };
        if (!best || (strictness(hit) - strictness(best) || best.rule.number - rule.number) > 0) best = hit;
      }
    }
    return best;
  }

  private candidates({ names }: Call): readonly Rule[] {
    if (!names) return this.all;
    return this.globbed.concat(...[...new Set(names.map(programName))].map((name) => this.byName.get(name) ?? []));
  }
}
