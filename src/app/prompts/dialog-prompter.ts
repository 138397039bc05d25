import type { Dialogs } from "../../desktop/desktop.ts";
import type { Prompt } from "../../exec/prompt.ts";
import type { Decision } from "../../policy/request.ts";
import type { Answer } from "./answer.ts";
import { chooseGrant, MORE, type Step } from "./grant-steps.ts";
import type { Prompter } from "./prompt-queue.ts";
import {
  choiceLabels,
  columns,
  MAX_NOTE_LENGTH,
  NOTE_TOO_LONG,
  promptFacts,
  takesNote,
  WITH_NOTE,
} from "./prompt-text.ts";

/** The characters that a row surely holds, when it breaks between words. */
const ROW = 50;
const ROWS_IN_SIGHT = 20;
const SHORT_FACT_ROWS = 2;

/** Asks in a window. */
export class DialogPrompter implements Prompter {
  readonly name = "the window";

  constructor(private readonly dialogs: Dialogs) {}

  available(): boolean {
    return true;
  }

  async ask(prompt: Prompt, closesAtMs: number, signal: AbortSignal): Promise<Answer> {
    const { offers = [] } = prompt;
    const allowing: Decision[] = prompt.choices.filter((choice) => choice !== "deny");
    // Long facts go last, the longest at the very end, so that they cannot push the others out of sight.
    const excess = (value: string): number => Math.max(0, rowsOf(value) - SHORT_FACT_ROWS);
    const facts = promptFacts(prompt, this.dialogs.countsDown ? undefined : closesAtMs);
    const isLong = facts.reduce((sum, [, value]) => sum + rowsOf(value), 0) > ROWS_IN_SIGHT;
    if (isLong) facts.sort(([, a], [, b]) => excess(a) - excess(b));
    const aboutCommand = isLong ? "Allow this long command? Read it to its end." : "Allow this command?";
    const dialog = {
      title: "OpenClaw",
      heading: prompt.folder === undefined ? aboutCommand : "May the agent change this folder?",
      body: columns(facts, 11).join("\n"),
      closesAtMs,
      buttons: [
        ...allowing.map((choice) => choiceLabels(prompt)[choice]),
        ...(offers.length > 0 ? [MORE] : []),
        ...(takesNote(prompt) ? [WITH_NOTE] : []),
        choiceLabels(prompt).deny,
      ],
    };
    const chooseStep = ({ heading, explanations, labels }: Step): Promise<number> => {
      const subject = facts.filter(([label]) => label === "Agent" || label === "Command");
      const body = [...columns(explanations, 12), "", ...columns(subject, 12)].join("\n");
      return this.dialogs.ask({ ...dialog, heading, body, buttons: [...labels, "Back"] }, signal);
    };
    for (let unexpected = true; ; unexpected = false) {
      const button = await this.dialogs.ask({ ...dialog, unexpected }, signal);
      const label = dialog.buttons[button];
      if (label !== MORE && label !== WITH_NOTE) return { decision: allowing[button] ?? "deny" };
      const answer = await (label === MORE ? chooseGrant(offers, chooseStep) : this.denyWithNote(closesAtMs, signal));
      if (answer) return answer;
    }
  }

  private async denyWithNote(closesAtMs: number, signal: AbortSignal): Promise<Answer | undefined> {
    const dialog = { title: "OpenClaw", heading: "Deny with a note", closesAtMs };
    for (let body = "What should the agent know, or do instead?"; ; body = NOTE_TOO_LONG) {
      const typed = await this.dialogs.askText({ ...dialog, body, buttons: ["Deny", "Back"] }, signal);
      if (typed === undefined) return undefined;
      if (typed.length <= MAX_NOTE_LENGTH) return { decision: "deny", note: typed.trim() || undefined };
    }
  }
}

function rowsOf(value: string): number {
  return value.split("\n").reduce((sum, line) => sum + Math.ceil(Bun.stringWidth(line) / ROW), 0);
}
