import { escapeForDisplay } from "../../base/display.ts";
import { timeLeftUntil } from "../../desktop/time-left.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";

/** After a prompt is withdrawn, an answer that was on its way must not land on the next one. */
export const SETTLE_MS = 750;

const COMMAND_LABELS = { "allow-once": "Allow once", "allow-always": "Always allow", deny: "Deny" };
const FOLDER_LABELS = { ...COMMAND_LABELS, "allow-once": "Allow changes", deny: "Keep read-only" };

export function choiceLabels({ folder }: Prompt): Record<Decision, string> {
  return folder === undefined ? COMMAND_LABELS : FOLDER_LABELS;
}

export const MAX_NOTE_LENGTH = 1000;
export const NOTE_TOO_LONG = `A note has at most ${MAX_NOTE_LENGTH} characters.`;
export const WITH_NOTE = "Deny with note…";

/** A folder question and upstream's bare prompt, whose command is not ours to run, get only a decision back. */
export function takesNote({ folder, confined }: Prompt): boolean {
  return folder === undefined && confined !== undefined;
}

export function sandboxNote({ folder, confined }: Prompt): string | undefined {
  if (folder !== undefined) return "The command runs confined either way. Your answer is remembered.";
  if (confined === undefined) return undefined;
  return confined ? "It will be confined." : "It will not be confined: it can do all that you can.";
}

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
    ["Agent says", prompt.agentSays && `"${prompt.agentSays}"`],
    ["Sandbox", sandboxNote(prompt)],
    ["Note", prompt.openEnded ? OPEN_ENDED : undefined],
    [prompt.folder === undefined ? "Directory" : "Folder", prompt.cwd],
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
