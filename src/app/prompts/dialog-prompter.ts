import type { Dialogs } from "../../desktop/desktop.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";
import type { Prompter } from "./prompt-queue.ts";
import { CHOICE_LABELS, promptFacts } from "./prompt-text.ts";

/** About three rows. All six facts at this length fit in the window. */
const SHORT_FACT = 200;

/** Asks in a window. */
export class DialogPrompter implements Prompter {
  constructor(private readonly dialogs: Dialogs) {}

  available(): boolean {
    return true;
  }

  async ask(prompt: Prompt, signal: AbortSignal): Promise<Decision> {
    const choices: Decision[] = [...prompt.choices.filter((choice) => choice !== "deny"), "deny"];
    // Long facts go last, the longest at the very end, so that they cannot push the others out of sight.
    const excess = (value: string): number => Math.max(0, value.length - SHORT_FACT);
    const facts = promptFacts(prompt).sort(([, a], [, b]) => excess(a) - excess(b));
    const isLong = facts.some(([, value]) => excess(value) > 0);
    const dialog = {
      title: "OpenClaw",
      heading: isLong ? "Allow this long command? Read it to its end." : "Allow this command?",
      body: facts.map(([label, value]) => `${label.padEnd(9)}  ${value}`).join("\n"),
      buttons: choices.map((choice) => CHOICE_LABELS[choice]),
    };
    return choices[await this.dialogs.ask(dialog, signal)] ?? "deny";
  }
}
