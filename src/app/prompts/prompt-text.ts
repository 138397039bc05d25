import { escapeForDisplay } from "../../base/display.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";

/** After a prompt is withdrawn, an answer that was on its way must not land on the next one. */
export const SETTLE_MS = 750;

export const CHOICE_LABELS: Record<Decision, string> = {
  "allow-once": "Allow once",
  "allow-always": "Always allow",
  deny: "Deny",
};

/** The facts of a prompt, one line each. No value can start a line of its own, so none can pose as another. */
export function promptFacts(prompt: Prompt): [label: string, value: string][] {
  const facts: [string, string | undefined][] = [
    ["Command", prompt.command],
    ["Directory", prompt.cwd],
    ["Program", prompt.programs.join(", ")],
    ["Sets", prompt.variables.join(", ")],
    ["Why", prompt.rule],
    ["Agent", prompt.agentId],
    ["Session", prompt.sessionKey],
  ];
  return facts.flatMap(([label, value]) => (value ? [[label, escapeForDisplay(value)]] : []));
}
