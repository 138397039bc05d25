import { writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { Prompt } from "../../exec/prompt.ts";
import { discardTypedInput, isForegroundTerminal } from "../../ffi/terminal.ts";
import type { Decision } from "../../policy/request.ts";
import type { Prompter } from "./prompt-queue.ts";
import { CHOICE_LABELS, promptFacts } from "./prompt-text.ts";

const STDIN = 0;

/** The first is the key that is shown. A bare Enter denies. */
const ANSWERS: Record<Decision, string[]> = {
  "allow-once": ["o", "once", "y", "yes", "allow once", "allow-once"],
  "allow-always": ["a", "always", "always allow", "allow-always"],
  deny: ["d", "deny", "n", "no", ""],
};

/** Asks on the terminal that the app was started from. It writes there too, wherever the log goes. */
export class TerminalPrompter implements Prompter {
  available(): boolean {
    return isForegroundTerminal(STDIN);
  }

  async ask(prompt: Prompt, signal: AbortSignal): Promise<Decision> {
    const keys = prompt.choices.map((choice) => `[${ANSWERS[choice][0]}] ${CHOICE_LABELS[choice]}`);
    const question = `${keys.join("  ")}  (Enter denies): `;
    const facts = promptFacts(prompt).map(([label, value]) => `  ${label.padEnd(10)} ${value}\n`);
    show(`\nOpenClaw: allow this command?\n${facts.join("")}`);
    // What was typed before the question cannot be its answer.
    discardTypedInput(STDIN);
    show(question);
    // A stream for each prompt: `process.stdin` would stay ended after one Ctrl-D.
    const input = Readable.fromWeb(Bun.file(STDIN).stream());
    const lines = createInterface({ input, terminal: false, signal });
    try {
      for await (const line of lines) {
        const typed = line.trim().toLowerCase();
        const decision = [...prompt.choices, "deny" as const].find((choice) => ANSWERS[choice].includes(typed));
        if (decision) return decision;
        show(question);
      }
    } finally {
      lines.close();
      input.destroy();
    }
    show(signal.aborted ? "\nWithdrawn: the request has ended or was answered elsewhere.\n" : "\n");
    throw new Error("the terminal's input ended without an answer");
  }
}

function show(text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) written += writeSync(STDIN, bytes, written);
}
