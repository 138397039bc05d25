// The uses of a shell's own commands that need no allowlist entry.
import type { Dialect } from "./dialect.ts";
import type { Hazard } from "./hazard.ts";
import { builtinOf } from "./programs.ts";
import { isHarmlessAssignment, nameAssigned } from "./variables.ts";
import { isComputed, isLiteral, valuesOf, type Word } from "./word.ts";

const PLAIN_SET = /^([-+]([Cefuvx]+|[Cefuvx]*o (errexit|nounset|pipefail|xtrace|verbose|noglob|noclobber))( |$))+$/;
const NUMBER = /^(-?\d+|\$[?#])$/;
const COMPARES_NUMBERS = /^-(eq|ne|[lg][te])$/;

/** Some shells evaluate an operand of `test` as arithmetic, in which a subscript runs code and "=" assigns. */
function isInertTest(operands: readonly Word[], { evaluatesMore }: Dialect): boolean {
  if (operands.some(({ expansion }) => expansion === "pattern")) return false;
  if (!operands.some(isComputed)) {
    const values = valuesOf(operands);
    const arithmetic = values.some((value) => COMPARES_NUMBERS.test(value) || /^-[tvR]$/.test(value));
    return !arithmetic || values.every((value) => /^(-?\d+|-\w\w?|!)$/.test(value));
  }
  // A computed word must stay one word, in a place where it cannot be taken for an operator.
  const isOneWord = ({ value, terms }: Word): boolean => NUMBER.test(value) || !terms?.some(({ gap }) => gap?.many);
  const words = operands[0]?.value === "!" ? operands.slice(1) : operands;
  const operator = words.at(-2);
  if (!operands.every(isOneWord) || words.length > 3) return false;
  if (!operator) return true;
  if (!isLiteral(operator)) return false;
  if (words.length === 2) return /^-[bcdefghLnpSrsuwxz]$/.test(operator.value);
  return /^(==?|!=|-nt|-ot|-ef)$/.test(operator.value) || (!evaluatesMore && COMPARES_NUMBERS.test(operator.value));
}

/** Undefined when the words are no use of a builtin that we know. Otherwise what is hazardous in it, which may be nothing. */
export function hazardsOfBuiltin([head, ...args]: readonly Word[], dialect: Dialect): Hazard[] | undefined {
  const name = head?.value ?? "";
  const literal = args.every(isLiteral);
  const unless = (inert: boolean): Hazard[] => (inert ? [] : [{ kind: "unreadable", subject: `this use of ${name}` }]);
  switch (name) {
    case "test":
      return unless(isInertTest(args, dialect));
    case "[":
      return unless(args.at(-1)?.value === "]" && isInertTest(args.slice(0, -1), dialect));
    case "cd":
      return args.filter(isComputed).map(({ value }) => ({ kind: "computed", subject: `the directory ${value}` }));
    case "set":
      return unless(literal && !args.some(({ value }) => /\s/.test(value)) && PLAIN_SET.test(valuesOf(args).join(" ")));
    case "exit":
    case "break":
    case "continue":
      return unless(
        args.every(({ value, expansion }) => NUMBER.test(value) && (expansion !== "none" || !value.includes("$"))),
      );
    case "command":
      return /^-[vV]$/.test(args[0]?.value ?? "") ? [] : undefined;
    case "type":
      return [];
    case "wait":
      return args.length === 0 ? [] : undefined;
    case "export":
      return args
        .filter((word) => !isLiteral(word) || !isHarmlessAssignment(word.value))
        .map(({ value }) => ({ kind: "sets", subject: nameAssigned(value) }));
    default:
      if (builtinOf(name) === "evaluate") return [{ kind: "evaluates", subject: name === "." ? "source" : name }];
      return builtinOf(name) === "inert" ? [] : undefined;
  }
}
