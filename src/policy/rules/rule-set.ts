import { posix } from "node:path";
import type { Call } from "../../shell/calls/calls.ts";
import { type Fit, fitOf, type Term } from "../../shell/calls/term.ts";
import { Budget } from "../../shell/tree.ts";
import { programName } from "../../shell/word.ts";
import { Arguments } from "./arguments.ts";
import { synonymsOf } from "./subcommands.ts";

const STEPS_PER_RULE = 30;
/** Sifting the rules by their lead is not charged to the budget. */
const MAX_SIFTED_WORDS = 8;

export interface Rule {
  /** Its place in the file, from 1. */
  readonly number: number;
  readonly decision: "deny" | "ask";
  readonly argv: readonly string[];
  readonly reason?: string;
  readonly agent?: string;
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

function fitCall(argv: readonly string[], { names, doubtful }: Call, args: Arguments): Fit {
  if (!names) return "maybe";
  const [program = ""] = argv;
  const named = names.find((name) => isProgram(program, name));
  // A file that was not found may be the rule's by the time it runs.
  const unplaced =
    !named && !names.some((name) => name.startsWith("/")) && isProgram(programName(program), names[0] ?? "");
  const fit = named || (unplaced && !program.endsWith("*")) ? args.fit(named ?? program, argv) : "no";
  return fit === "yes" && (doubtful || !named) ? "maybe" : fit;
}

/** A request that names no agent could be from any. */
export function binds({ agent }: Rule, agentId: string | undefined): boolean {
  return agent === undefined || agentId === undefined || fitOf(agent, { text: agentId.toLowerCase() }) === "yes";
}

function strictness({ decision, certain }: RuleHit): number {
  return decision === "deny" ? 2 : Number(certain);
}

function beforeGlob(pattern: string): string {
  return pattern.replace(/[*?].*/s, "");
}

/** One way to spell a rule. */
interface Form {
  readonly rule: Rule;
  readonly argv: readonly string[];
  /** What its first operand must start with. */
  readonly lead: string;
}

function formsOf(rule: Rule): Form[] {
  return [rule.argv, ...synonymsOf(rule.argv)].map((argv) => {
    const [, first = ""] = argv;
    return { rule, argv, lead: first.startsWith("-") ? "" : beforeGlob(first) };
  });
}

/** The rules for one program, by the operand that they need first. Under "" are those that need no literal one. */
type Shelf = Map<string, Form[]>;

function shelfOf(forms: readonly Form[]): Shelf {
  return Map.groupBy(forms, ({ argv, lead }) => (lead === argv[1] ? lead : ""));
}

/** The owner's deny and ask rules, indexed by program and first argument. */
export class RuleSet {
  /** By what a program's name must start with, which for most rules is all of it. */
  private readonly shelves = new Map<string, Shelf>();
  private readonly longestKey: number;
  private readonly forms: readonly Form[];

  constructor(readonly all: readonly Rule[]) {
    this.forms = all.flatMap(formsOf);
    const byProgram = Map.groupBy(this.forms, ({ argv: [program = ""] }) => beforeGlob(programName(program)));
    for (const [start, rules] of byProgram) this.shelves.set(start, shelfOf(rules));
    this.longestKey = [...byProgram.keys()].reduce((longest, { length }) => Math.max(longest, length), 0);
  }

  /** The strictest rule that any of the calls meets; among equals, the first in the file. */
  strictest(calls: readonly Call[], agentId: string | undefined): RuleHit | undefined {
    let best: RuleHit | undefined;
    const unknown = calls.find((call) => !call.names);
    const budget = new Budget();
    for (const call of calls.filter((each) => each.names || each === unknown)) {
      if (best && budget.steps < 0) break;
      const args = new Arguments(call.args, budget);
      for (const { rule, argv } of this.candidates(call)) {
        budget.steps -= STEPS_PER_RULE;
        const fit = budget.steps < 0 ? "maybe" : fitCall(argv, call, args);
        if (fit === "no" || !binds(rule, agentId)) continue;
        const hit: RuleHit = { rule, certain: fit === "yes", decision: fit === "yes" ? rule.decision : "ask" };
        if (!best || (strictness(hit) - strictness(best) || best.rule.number - rule.number) > 0) best = hit;
      }
    }
    return best;
  }

  private candidates({ names, args }: Call): readonly Form[] {
    if (!names) return this.forms;
    const shelves = new Set<Shelf>();
    for (const name of names.map(programName)) {
      for (let length = Math.min(name.length, this.longestKey); length >= 0; length--) {
        const shelf = this.shelves.get(name.slice(0, length));
        if (shelf) shelves.add(shelf);
      }
    }
    // The first argument that a rule needs lies at or before the first word that can be no option nor its value.
    const last = args.findIndex((_, index) => isPlain(args[index]) && (index === 0 || isPlain(args[index - 1])));
    const leading = last < 0 ? args : args.slice(0, last + 1);
    if (leading.some(({ gap }) => gap)) return [...shelves].flatMap((shelf) => [...shelf.values()].flat());
    const words = [...new Set(["", ...leading.map(({ text }) => text)])];
    const forms = [...shelves].flatMap((shelf) => words.flatMap((word) => shelf.get(word) ?? []));
    if (words.length > MAX_SIFTED_WORDS) return forms;
    return forms.filter(({ lead }) => words.some((word) => word.startsWith(lead)));
  }
}

function isPlain(arg: Term | undefined): boolean {
  return arg !== undefined && !arg.gap && !/^[-+]/.test(arg.text);
}
