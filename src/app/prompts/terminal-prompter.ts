import { writeSync } from "node:fs";
import { builtin } from "../../base/builtin.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { discardTypedInput, isForegroundTerminal } from "../../ffi/terminal.ts";
import type { Decision } from "../../policy/request.ts";
import type { Answer } from "./answer.ts";
import { chooseGrant, MORE, type Step } from "./grant-steps.ts";
import type { Prompter } from "./prompt-queue.ts";
import { choiceLabels, columns, type Fact, promptFacts } from "./prompt-text.ts";

const STDIN = 0;

/** The first is the key that is shown. A bare Enter denies. */
const ANSWERS: Record<Decision, string[]> = {
  "allow-once": ["o", "once", "y", "yes", "allow once", "allow-once"],
  "allow-always": ["a", "always", "always allow", "allow-always"],
  deny: ["d", "deny", "n", "no", ""],
};

/** Asks on the terminal that this process was started from. It writes there too, wherever the log goes. */
export class TerminalPrompter implements Prompter {
  readonly name = "the app's terminal";

  available(): boolean {
    return isForegroundTerminal(STDIN);
  }

  /** `note` follows the heading. */
  async ask(prompt: Prompt, closesAtMs: number, signal: AbortSignal, note = ""): Promise<Answer> {
    const { choices, offers = [] } = prompt;
    const keys = choices.map((choice) => `[${ANSWERS[choice][0]}] ${choiceLabels(prompt)[choice]}`);
    if (offers.length > 0) keys.push(`[m] ${MORE}`);
    const question = prompt.folder === undefined ? "allow this command?" : "may the agent change this folder?";
    show(`\nOpenClaw: ${question}${note}\n${indented(promptFacts(prompt, closesAtMs))}`);
    // What was typed before the question cannot be its answer.
    discardTypedInput(STDIN);
    // A stream for each prompt: `process.stdin` would stay ended after one Ctrl-D.
    const input = builtin("node:stream").Readable.fromWeb(Bun.file(STDIN).stream());
    const reader = builtin("node:readline").createInterface({ input, terminal: false, signal });
    const lines = reader[Symbol.asyncIterator]();
    const read = async (question: string): Promise<string> => {
      show(question);
      const { done, value } = await lines.next();
      if (!done) return value.trim().toLowerCase();
      show(signal.aborted ? "\nWithdrawn: the request has ended or was answered elsewhere.\n" : "\n");
      throw new Error("the terminal's input ended without an answer");
    };
    const choose = async ({ heading, explanations, labels }: Step): Promise<number> => {
      const numbered = labels.map((label, index) => `[${index + 1}] ${label}`).join("  ");
      return Number(await read(`${heading}\n${indented(explanations)}${numbered}  (Enter goes back): `)) - 1;
    };
    try {
      for (;;) {
        const typed = await read(`${keys.join("  ")}  (Enter denies): `);
        const decision = [...choices, "deny" as const].find((choice) => ANSWERS[choice].includes(typed));
        if (decision) return { decision };
        const answer = offers.length > 0 && /^m(ore)?$/.test(typed) && (await chooseGrant(offers, choose));
        if (answer) return answer;
      }
    } finally {
      reader.close();
      input.destroy();
    }
  }
}

function indented(facts: Fact[]): string {
  return columns(facts, 11)
    .map((line) => `  ${line}\n`)
    .join("");
}

function show(text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) written += writeSync(STDIN, bytes, written);
}
