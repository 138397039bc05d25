import type { Dialogs } from "../../desktop/desktop.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";
import type { Answer } from "./answer.ts";
import { chooseGrant, MORE } from "./grant-steps.ts";
import type { Prompter } from "./prompt-queue.ts";
import { CHOICE_LABELS, promptFacts } from "./prompt-text.ts";

/** About three rows. All six facts at this length fit in the window. */
const SHORT_FACT = 200;

/** Asks in a window. */
export class DialogPrompter implements Prompter {
  readonly name = "the window";

  constructor(private readonly dialogs: Dialogs) {}

  available(): boolean {
    return true;
  }

  async ask(prompt: Prompt, signal: AbortSignal): Promise<Answer> {
    const { offers = [] } = prompt;
    const allowing: Decision[] = prompt.choices.filter((choice) => choice !== "deny");
    // Long facts go last, the longest at the very end, so that they cannot push the others out of sight.
    const excess = (value: string): number => Math.max(0, value.length - SHORT_FACT);
    const facts = promptFacts(prompt).sort(([, a], [, b]) => excess(a) - excess(b));
    const isLong = facts.some(([, value]) => excess(value) > 0);
    const dialog = {
      title: "OpenClaw",
      heading: isLong ? "Allow this long command? Read it to its end." : "Allow this command?",
      body: columns(facts, 9),
      buttons: [
        ...allowing.map((choice) => CHOICE_LABELS[choice]),
        ...(offers.length > 0 ? [MORE] : []),
        CHOICE_LABELS.deny,
      ],
    };
    for (;;) {
      const button = await this.dialogs.ask(dialog, signal);
      if (dialog.buttons[button] !== MORE) return { decision: allowing[button] ?? "deny" };
      const answer = await chooseGrant(offers, ({ heading, explanations, labels }) => {
        const subject = facts.filter(([label]) => label === "Agent" || label === "Command");
        const body = `${columns(explanations, 10)}\n\n${columns(subject, 10)}`;
        return this.dialogs.ask({ title: dialog.title, heading, body, buttons: [...labels, "Back"] }, signal);
      });
      if (answer) return answer;
    }
  }
}

function columns(rows: [label: string, value: string][], width: number): string {
  return rows.map(([label, value]) => `${label.padEnd(width)}  ${value}`).join("\n");
}
