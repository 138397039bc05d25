import { forEachChild, parse, type SyntaxNode } from "unbash";

/** More than any system passes in one argument. */
const MAX_LENGTH = 1024 * 1024;
const MAX_DEPTH = 400;
/** A step is about the time that it takes to read one character. */
export const MAX_STEPS = 2_000_000;
const STEPS_PER_NODE = 80;
const STEPS_PER_SLICE = 30;
/** Within a run of plain text the parser reads straight on. It turns back at syntax, which costs it more. */
const STEPS_PER_JUMP = 8;
/** A native search or copy gets this far in one step. */
const CHARACTERS_PER_STEP = 8;
const LESS_THAN = 60;
const [OPEN_PARENTHESIS, CLOSE_PARENTHESIS] = [40, 41];

/** What is left of the work that reading one command may take. */
export class Budget {
  constructor(public steps = MAX_STEPS) {}

  /** Throws a RangeError once it is used up. */
  spend(steps: number): void {
    this.steps -= steps;
    if (this.steps < 0) throw new RangeError("The command is too large to read.");
  }
}

/**
 * Text that charges for each look at it. The parser goes back over nested and unclosed syntax again and again, and has no
 * limit of its own. No scan beforehand could tell that syntax from quoted data without being a second parser.
 */
class MeteredText extends String {
  private next = 0;
  private unclosed = 0;
  private hereDocuments = 0;

  constructor(
    private readonly text: string,
    public budget: Budget,
  ) {
    super(text);
  }

  override charCodeAt(index: number): number {
    this.budget.spend(index === this.next ? 1 : STEPS_PER_JUMP);
    this.next = index + 1;
    const code = this.text.charCodeAt(index);
    // For each here-document, the parser goes through all those before it.
    if (code === LESS_THAN && /[<\\]/.test(this.text.charAt(index + 1))) this.budget.spend(++this.hereDocuments >> 2);
    // Each level of nesting costs the parser several calls, and no real text opens thousands without closing one.
    if (code === OPEN_PARENTHESIS) this.budget.spend(++this.unclosed);
    else if (code === CLOSE_PARENTHESIS) this.unclosed = 0;
    return code;
  }

  override slice(start?: number, end?: number): string {
    const part = this.text.slice(start, end);
    this.budget.spend(STEPS_PER_SLICE + Math.floor(part.length / CHARACTERS_PER_STEP));
    return part;
  }

  override indexOf(wanted: string, from = 0): number {
    const at = this.text.indexOf(wanted, from);
    this.budget.spend(1 + Math.floor(((at < 0 ? this.text.length : at) - from) / CHARACTERS_PER_STEP));
    return at;
  }

  override lastIndexOf(wanted: string, from = this.text.length): number {
    const at = this.text.lastIndexOf(wanted, from);
    this.budget.spend(1 + Math.floor((from - at) / CHARACTERS_PER_STEP));
    return at;
  }
}

/** The text that the parser will read from a copy of its own, where no meter runs, once the node's children are asked for. */
function copiedText(node: SyntaxNode, source: string): string {
  if (node.type === "ArithmeticCommand") return node.body;
  if (node.type === "ArithmeticFor") return source.slice(node.pos, node.body.pos);
  if (node.type === "Assignment") return node.index?.text ?? "";
  if (node.type === "ArithmeticExpansion") return node.text;
  if (node.type === "CommandExpansion") return node.text.startsWith("`") && node.text.includes("\\") ? node.text : "";
  return node.type === "Word" && !/["'$`]/.test(node.text) && /[*?[]/.test(node.text) ? node.text : "";
}

/** At worst each character is a part, and each opener makes the parser read all of the text again. */
function worstSteps(text: string): number {
  const openers = text.length - text.replace(/[([{`]/g, "").length;
  return text.length * (STEPS_PER_SLICE + openers);
}

function readTree(source: string, budget: Budget): SyntaxNode | undefined {
  const visit = (node: SyntaxNode, depth: number): void => {
    if (depth > MAX_DEPTH) throw new RangeError();
    budget.spend(STEPS_PER_NODE + worstSteps(copiedText(node, source)));
    // Its body is copied character by character.
    if (node.type === "HereDoc" && !node.delimiter?.quoted) budget.spend(node.body.text.length);
    forEachChild(node, (child) => visit(child, depth + 1));
  };
  const text = new MeteredText(source, budget);
  try {
    const tree = parse(text as unknown as string);
    // Most of the tree is parsed only when it is first walked.
    visit(tree, 0);
    text.budget = new Budget(Number.POSITIVE_INFINITY);
    return tree;
  } catch (error) {
    // The stack overflows too, on `f() f() …` or `coproc coproc …`.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The allowlist, the rules and the audit read the same text in one turn of the event loop. */
let last: { source: string; tree: SyntaxNode | undefined; steps: number } | undefined;

function forget(): void {
  last = undefined;
}

/** The syntax tree of shell text. Undefined when it would overflow the stack, or take more than the budget has left. */
export function shellTree(source: string, budget = new Budget()): SyntaxNode | undefined {
  if (source.length > MAX_LENGTH || budget.steps <= 0) return undefined;
  if (last?.source === source) {
    budget.steps -= last.steps;
    return budget.steps < 0 ? undefined : last.tree;
  }
  const before = budget.steps;
  const tree = readTree(source, budget);
  if (!tree && before < MAX_STEPS) return undefined;
  if (!last) queueMicrotask(forget);
  last = { source, tree, steps: before - budget.steps };
  return tree;
}
