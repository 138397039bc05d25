import type { AST } from "@eslint-community/regexpp";
import type { Checked } from "../../base/schema.ts";

const MAX_PATTERN_LENGTH = 4096;
/** For all the argPatterns of one verdict together: enough for `.*` over 90 KB of arguments. */
const MAX_STEPS = 300_000;

/** The work that a verdict may still spend on argPatterns. */
export class Budget {
  private left = MAX_STEPS;

  get exhausted(): boolean {
    return this.left < 0;
  }

  spend(steps: number): boolean {
    this.left -= steps;
    return this.left >= 0;
  }
}

export type ArgPattern = (text: string, budget: Budget) => boolean;

/** From the positions where a part of a pattern may begin, to those where it can end. */
type Advance = (from: readonly number[], text: string, budget: Budget) => readonly number[];

/**
 * A JavaScript regular expression that follows all its possibilities at once, and so never backtracks.
 * RegExp cannot be interrupted, and RE2 lacks the lookahead with which people exclude a flag.
 */
export function compileArgPattern(source: string): Checked<ArgPattern> {
  if (source.length > MAX_PATTERN_LENGTH)
    return { ok: false, problem: `it is longer than ${MAX_PATTERN_LENGTH} characters` };
  const { RegExpParser }: typeof import("@eslint-community/regexpp") = require("@eslint-community/regexpp");
  try {
    const { alternatives } = new RegExpParser().parsePattern(source);
    const anchored = alternatives.every(({ elements: [first] }) => first?.raw === "^");
    const advance = anyOf(alternatives);
    // A lookahead that ran out of steps has found nothing, which a negation would turn into a match.
    const matches: ArgPattern = (text, budget) =>
      advance(anchored ? [0] : positionsUpTo(text.length, budget), text, budget).length > 0 && !budget.exhausted;
    return { ok: true, value: matches };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { ok: false, problem: error.message };
  }
}

function positionsUpTo(last: number, budget: Budget): number[] {
  return budget.spend(last) ? Array.from({ length: last + 1 }, (_, position) => position) : [];
}

function anyOf(alternatives: readonly AST.Alternative[]): Advance {
  const branches = alternatives.map(sequence);
  const [first, second] = branches;
  if (first && !second) return first;
  return (from, text, budget) => [...new Set(branches.flatMap((branch) => branch(from, text, budget)))];
}

function sequence({ elements }: AST.Alternative): Advance {
  const parts = elements.map(element);
  return (from, text, budget) => {
    let reached = from;
    if (!budget.spend(from.length)) return [];
    for (const part of parts) {
      if (reached.length === 0 || !budget.spend(reached.length)) return [];
      reached = part(reached, text, budget);
    }
    return reached;
  };
}

function element(node: AST.Element): Advance {
  switch (node.type) {
    case "Character":
      return (from, text) => from.filter((at) => text.charCodeAt(at) === node.value).map((at) => at + 1);
    case "Backreference":
      throw new SyntaxError(`the backreference ${node.raw} is not supported`);
    case "Group":
      if (node.modifiers) throw new SyntaxError(`the modifier (?${node.modifiers.raw}: is not supported`);
      return anyOf(node.alternatives);
    case "CapturingGroup":
      return anyOf(node.alternatives);
    case "Quantifier":
      return repeated(node);
    case "Assertion":
      return node.kind === "lookahead" || node.kind === "lookbehind" ? lookaround(node) : native(node.raw, 0);
    default:
      return native(node.raw, 1);
  }
}

/** A class or a boundary, which RegExp tests in one step. */
function native(source: string, width: 0 | 1): Advance {
  const sticky = new RegExp(source, "y");
  return (from, text) => {
    const reached: number[] = [];
    for (const at of from) {
      sticky.lastIndex = at;
      if (sticky.test(text)) reached.push(at + width);
    }
    return reached;
  };
}

function lookaround({ alternatives, kind, negate }: AST.LookaroundAssertion): Advance {
  const inner = anyOf(alternatives);
  if (kind === "lookahead")
    return (from, text, budget) =>
      from.filter((at) => budget.spend(1) && inner([at], text, budget).length > 0 !== negate);
  return (from, text, budget) => {
    const ends = new Set(inner(positionsUpTo(text.length, budget), text, budget));
    return from.filter((at) => ends.has(at) !== negate);
  };
}

function repeated({ element: node, min, max }: AST.Quantifier): Advance {
  const once = element(node);
  return (from, text, budget) => {
    let frontier = from;
    for (let count = 0; count < min && frontier.length > 0; count++) {
      frontier = budget.spend(frontier.length) ? once(frontier, text, budget) : [];
    }
    const reached = new Set(frontier);
    for (let count = min; count < max && frontier.length > 0 && budget.spend(2 * frontier.length); count++) {
      frontier = once(frontier, text, budget).filter((at) => !reached.has(at));
      for (const at of frontier) reached.add(at);
    }
    return [...reached];
  };
}
