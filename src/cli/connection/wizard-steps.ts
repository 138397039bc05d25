import * as z from "zod/mini";
import { cancelled, say, type WizardTerminal } from "./wizard-terminal.ts";

const text = z.optional(z.string());

export const stepSchema = z.object({
  id: z.string(),
  type: z.string(),
  title: text,
  message: text,
  options: z.optional(z.array(z.object({ value: z.optional(z.unknown()), label: z.string(), hint: text }))),
  initialValue: z.optional(z.unknown()),
  placeholder: text,
  sensitive: z.optional(z.boolean()),
  executor: text,
  externalUrl: text,
  deviceCode: z.optional(z.object({ code: z.string(), message: text })),
});

export type Step = z.infer<typeof stepSchema>;

export function showStep({ title, message, externalUrl, deviceCode }: Step): void {
  console.log("");
  for (const part of [title, message, externalUrl, deviceCode?.message]) say(part);
  if (deviceCode) say(`Code: ${deviceCode.code}`);
}

/** Undefined for a step that takes no value. */
export async function answerStep(step: Step, terminal: WizardTerminal): Promise<unknown> {
  switch (step.type) {
    case "text":
      return askText(step, terminal);
    case "confirm":
      return confirm(step.initialValue === true, terminal);
    case "select":
    case "multiselect":
      return choose(step, terminal);
    case "action":
      await terminal.ask("Run? (Enter)");
      return true;
    default:
      await terminal.ask("Continue? (Enter)");
      return undefined;
  }
}

async function askText({ initialValue, placeholder, sensitive }: Step, terminal: WizardTerminal): Promise<string> {
  const initial = typeof initialValue === "string" ? initialValue : "";
  const shown = initial && ` [${sensitive ? "unchanged" : initial}]`;
  return (await terminal.ask(`${placeholder || "Value"}${shown}:`, { secret: sensitive })) || initial;
}

async function confirm(initial: boolean, terminal: WizardTerminal): Promise<boolean> {
  const typed = await terminal.ask(`Confirm? (y/n) [${initial ? "y" : "n"}]:`);
  return typed === "" ? initial : /^(y|yes|true)$/i.test(typed);
}

async function choose({ type, options = [], initialValue }: Step, terminal: WizardTerminal): Promise<unknown> {
  const several = type === "multiselect";
  if (options.length === 0) return several ? [] : undefined;
  for (const [index, { label, hint }] of options.entries()) say(`  [${index + 1}] ${label}${hint ? ` - ${hint}` : ""}`);
  const initialValues = several && Array.isArray(initialValue) ? initialValue : [initialValue];
  const initial = options.flatMap(({ value }, index) =>
    initialValues.some((other) => Bun.deepEquals(other, value)) ? [String(index + 1)] : [],
  );
  const question = `Select${several ? " (comma-separated)" : ""}${initial.length > 0 ? ` [${initial}]` : ""}:`;
  for (;;) {
    const typed = await terminal.ask(question);
    if (typed.toLowerCase() === "q") throw cancelled();
    const numbers = typed === "" ? initial : typed.split(/[\s,]+/).filter(Boolean);
    const chosen = [...new Set(numbers.map(Number))].map((number) => options[number - 1]);
    if (chosen.every(Boolean) && (several || chosen.length === 1))
      return several ? chosen.map((option) => option?.value) : chosen[0]?.value;
    say(`Type ${several ? "numbers" : "a number"} from 1 to ${options.length}, or q to leave.`);
  }
}
