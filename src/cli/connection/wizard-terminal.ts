import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { escapeForDisplay } from "../../base/display.ts";
import { Failure } from "../../base/failure.ts";

export function cancelled(): Failure {
  return new Failure("cancelled", "Cancelled.");
}

/** Prints the Gateway's text with its line breaks, and with nothing that could steer the terminal. */
export function say(text: string | undefined): void {
  if (text) console.log(Bun.stripANSI(text).split(/\r?\n/).map(escapeForDisplay).join("\n"));
}

/** Reads lines, and echoes only while an open question is asked, so a secret typed early is not shown either. */
export class WizardTerminal {
  private echo = false;
  private readonly leaving = new AbortController();
  /** Aborted by Ctrl-C and Ctrl-D. */
  readonly signal = this.leaving.signal;

  private readonly editor = createInterface({
    input: process.stdin,
    output: new Writable({
      write: (chunk, _encoding, done) => {
        if (this.echo) process.stdout.write(chunk);
        done();
      },
    }),
    terminal: true,
    historySize: 0,
  });
  private readonly lines = this.editor[Symbol.asyncIterator]();

  constructor(stop: AbortSignal) {
    this.editor.on("close", () => this.leaving.abort(stop.reason ?? cancelled()));
    stop.addEventListener("abort", () => this.editor.close());
  }

  async ask(question: string, { secret = false } = {}): Promise<string> {
    this.signal.throwIfAborted();
    const prompt = `${escapeForDisplay(question)} `;
    this.echo = !secret;
    if (secret) process.stdout.write(prompt);
    this.editor.setPrompt(prompt);
    this.editor.prompt(true);
    const { value, done } = await this.lines.next();
    this.echo = false;
    if (secret || done) console.log("");
    if (done) throw this.signal.reason;
    return value.trim();
  }

  [Symbol.dispose](): void {
    this.editor.close();
  }
}
