import { escapeForDisplay } from "../../base/display.ts";
import { timeLeftUntil } from "../../desktop/time-left.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";

/** After a prompt is withdrawn, an answer that was on its way must not land on the next one. */
export const SETTLE_MS = 750;

export const CHOICE_LABELS: Record<Decision, string> = {
  "allow-once": "Allow once",
  "allow-always": "Always allow",
  deny: "Deny",
};

export const OPEN_ENDED = "Part of what this does is known only when it runs.";

/** What no ordinary script holds. A text with one of these is not laid out as if it were one. */
const STEERING = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u;

/** The value is escaped for display. Only a command's has several lines. */
export type Fact = [label: string, value: string];

/** Escaped. Each line of several stands behind a bar, so that none can pose as another fact. */
export function commandLines(command: string): string[] {
  const lines = STEERING.test(command) ? [command] : command.replace(/\n$/, "").split("\n");
  return lines.map((line) => (lines.length > 1 ? "│ " : "") + escapeForDisplay(line));
}

export function whyItAsks({ why, rule }: Prompt): string | undefined {
  return why?.join("; ") || rule;
}

export function promptFacts(prompt: Prompt, untilMs: number | undefined): Fact[] {
  const others: [string, string | undefined][] = [
    ["Why", whyItAsks(prompt)],
    ["Note", prompt.openEnded ? OPEN_ENDED : undefined],
    ["Directory", prompt.cwd],
    ["Program", prompt.programs.join(", ")],
    ["Sets", prompt.variables.join(", ")],
    ["Agent", prompt.agentId],
    ["Session", prompt.sessionKey],
    ["Time left", untilMs === undefined ? undefined : timeLeftUntil(untilMs)],
  ];
  return [
    ["Command", commandLines(prompt.command).join("\n")],
    ...others.flatMap(([label, value]): Fact[] => (value ? [[label, escapeForDisplay(value)]] : [])),
  ];
}

/** A line for each line of each value, with the values starting in column `width`. */
export function columns(facts: readonly Fact[], width: number): string[] {
  return facts.flatMap(([label, value]) =>
    value.split("\n").map((line, index) => (index === 0 ? label : "").padEnd(width) + line),
  );
}
