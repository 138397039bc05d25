import { readSync, writeSync } from "node:fs";
import { builtin } from "../../base/builtin.ts";
import type { Prompt } from "../../exec/prompt.ts";
import { pipeState } from "../../ffi/libc.ts";
import { discardTypedInput, isForegroundTerminal } from "../../ffi/terminal.ts";
import type { Decision } from "../../policy/request.ts";
import type { Answer } from "./answer.ts";
import { chooseGrant, MORE, type Step } from "./grant-steps.ts";
import type { Prompter } from "./prompt-queue.ts";
import {
  choiceLabels,
  columns,
  type Fact,
  MAX_NOTE_LENGTH,
  NOTE_TOO_LONG,
  promptFacts,
  takesNote,
  WITH_NOTE,
} from "./prompt-text.ts";

const STDIN = 0;
/** All that a terminal holds. */
const TYPED_AHEAD_BYTES = 4096;

/** The first is the key that is shown. A bare Enter is no answer. */
const ANSWERS: Record<Decision, string[]> = {
  "allow-once": ["o", "once", "y", "yes", "allow once", "allow-once"],
  "allow-always": ["a", "always", "always allow", "allow-always"],
  deny: ["d", "deny", "n", "no"],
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
    if (takesNote(prompt)) keys.push(`[t] ${WITH_NOTE}`);
    const question = prompt.folder === undefined ? "allow this command?" : "may the agent change this folder?";
    show(`\nOpenClaw: ${question}${note}\n${indented(promptFacts(prompt, closesAtMs))}`);
    let inMidLine = discardTyping();
    // A stream for each prompt: `process.stdin` would stay ended after one Ctrl-D.
    const input = builtin("node:stream").Readable.fromWeb(Bun.file(STDIN).stream());
    const reader = builtin("node:readline").createInterface({ input, terminal: false, signal });
    const lines = reader[Symbol.asyncIterator]();
    const read = async (question: string): Promise<string> => {
      show(question);
      const { done, value } = await lines.next();
      if (!done) return value.trim();
      show(signal.aborted ? "\nWithdrawn: the request has ended or was answered elsewhere.\n" : "\n");
      throw new Error("the terminal's input ended without an answer");
    };
    const choose = async ({ heading, explanations, labels }: Step): Promise<number> => {
      const numbered = labels.map((label, index) => `[${index + 1}] ${label}`).join("  ");
      return Number(await read(`${heading}\n${indented(explanations)}${numbered}  (Enter goes back): `)) - 1;
    };
    const denyWithNote = async (): Promise<Answer | undefined> => {
      const note = await read("Your note for the agent  (Enter goes back): ");
      if (note.length <= MAX_NOTE_LENGTH) return note ? { decision: "deny", note } : undefined;
      show(`${NOTE_TOO_LONG}\n`);
      return denyWithNote();
    };
    try {
      for (; ; inMidLine = false) {
        const typed = (await read(`${keys.join("  ")}  (a letter, then Enter): `)).toLowerCase();
        if (inMidLine) {
          show("That line was begun before the question, so it is no answer.\n");
          continue;
        }
        const decision = [...choices, "deny" as const].find((choice) => ANSWERS[choice].includes(typed));
        if (decision) return { decision };
        let answer: Answer | undefined;
        if (typed === "t" && takesNote(prompt)) answer = await denyWithNote();
        if (offers.length > 0 && /^m(ore)?$/.test(typed)) answer = await chooseGrant(offers, choose);
        if (answer) return answer;
      }
    } finally {
      reader.close();
      input.destroy();
    }
  }
}

/** Drops what was typed before the question, and tells whether it broke off within a line, whose rest is yet to come. */
function discardTyping(): boolean {
  // Only in raw mode does a terminal give up an unfinished line.
  process.stdin.setRawMode(true);
  try {
    const typed = Buffer.alloc(TYPED_AHEAD_BYTES);
    const length = pipeState(STDIN) === "readable" ? readSync(STDIN, typed) : 0;
    discardTypedInput(STDIN);
    return /[^\r\n]$/.test(typed.toString("latin1", 0, length));
  } finally {
    process.stdin.setRawMode(false);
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
