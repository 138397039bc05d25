import { appLogPath } from "../../api/launch.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf } from "../../base/failure.ts";
import { LogReader } from "../../state/log-reader.ts";
import { integerFlag } from "../grammar/arguments.ts";
import { command, option, toggle } from "../grammar/command.ts";
import { isTerminal, jsonLine, relay, warn } from "../output.ts";

const LINE = /^(\d{4}-\d\d-\d\dT\S+Z) (\w+) +(.*)$/s;
const MAX_LINES = 1_000_000;

/** What the runtime printed, as at a crash, has no time and no level. */
function entryOf(line: string): { time?: string; level?: string; message: string } {
  const [, time, level, message = line] = LINE.exec(line) ?? [];
  return { time, level, message };
}

export default command({
  description: "Show the app's log. Works with the app stopped",
  examples: ["logs", "logs --lines 20 --follow"],
  args: {
    follow: toggle("Keep printing. With --json, one object a line"),
    lines: option("n", "Only the last N lines"),
  },
  async run({ args, profile, json }) {
    const wanted = integerFlag("lines", args.lines, 0, MAX_LINES) ?? Number.POSITIVE_INFINITY;
    const terminal = isTerminal(1);
    const show = json ? (line: string) => jsonLine(entryOf(line)) : terminal ? escapeForDisplay : String;
    const print = (lines: string[]): Promise<void> => relay("stdout", lines.map((line) => `${show(line)}\n`).join(""));
    using reader = new LogReader(appLogPath(profile));
    const all = [...reader.pages(args.follow)].flat();
    const last = all.slice(Math.max(0, all.length - wanted));
    try {
      await (json && !args.follow ? relay("stdout", `${jsonLine(last.map(entryOf))}\n`) : print(last));
      if (all.length === 0 && terminal && !json) warn("The app has logged nothing yet.");
      if (!args.follow) return;
      for await (const _change of reader.changes()) for (const page of reader.pages(true)) await print(page);
    } catch (error) {
      // A reader such as `head` has seen enough.
      if (codeOf(error) !== "EPIPE") throw error;
    }
  },
});
