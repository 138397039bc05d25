import { parseCommand } from "../command.ts";
import { valuesOf } from "../word.ts";
import type { Call } from "./rule-set.ts";
import { termsOf } from "./term.ts";

/** Every program that an argv may start. */
export function callsOf(argv: readonly string[]): Call[] {
  const { steps } = parseCommand(argv, undefined, process.platform);
  return steps.map(({ program, args }) => ({ names: [program.value], args: termsOf(valuesOf(args)) }));
}
