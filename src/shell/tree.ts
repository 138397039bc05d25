import { forEachChild, parse, type SyntaxNode } from "unbash";

/** More than any system passes in one argument. */
const MAX_LENGTH = 1024 * 1024;
const MAX_NODES = 100_000;
const MAX_DEPTH = 400;
/** The parser reads a substitution again at each level around it. */
const MAX_CHARACTERS_READ = 2 * MAX_LENGTH;

/** The syntax tree of shell text. Undefined when walking it could overflow the stack or hold up other requests. */
export function shellTree(source: string): SyntaxNode | undefined {
  if (source.length > MAX_LENGTH) return undefined;
  let [nodes, read] = [0, 0];
  const measure = (node: SyntaxNode, depth: number): void => {
    if (node.type.endsWith("Expansion") || node.type === "ProcessSubstitution") read += node.end - node.pos;
    if (++nodes > MAX_NODES || depth > MAX_DEPTH || read > MAX_CHARACTERS_READ) throw new RangeError();
    forEachChild(node, (child) => measure(child, depth + 1));
  };
  try {
    const tree = parse(source);
    measure(tree, 0);
    return tree;
  } catch (error) {
    // The parser bounds most of its own recursion, but not that of `f() f() …` or `coproc coproc …`.
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}
