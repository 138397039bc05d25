// Only options that zenity 3 and 4 share, in their own layouts.
import { Failure } from "../../base/failure.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import type { Environment } from "../../state/profile.ts";
import type { Dialog, Dialogs, Hotkeys, TextDialog } from "../desktop.ts";
import { waitForOwner } from "./signs.ts";

const COLUMNS = 80;
const ROW_PX = 18;
const WIDTH_PX = 900;
const MAX_HEIGHT_PX = 720;
/** zenity 4 takes its heading and its buttons out of the height, and may put each button in a row of its own. */
const FRAME_PX = 130;
const BUTTON_PX = 56;

/** By default zenity exits with 1 for Escape, for an extra button and for a display that it cannot open. */
const [OK, OTHER] = [10, 11];
const EXIT_CODES = { ZENITY_OK: `${OK}`, ZENITY_CANCEL: `${OTHER}`, ZENITY_ESC: `${OTHER}`, ZENITY_EXTRA: `${OTHER}` };

type Run = (args: string[], input: string, signal: AbortSignal) => Promise<{ ok: boolean; printed: string }>;

export function zenityDialogs(env: Environment, hotkeys?: Hotkeys): Dialogs | undefined {
  const zenity = Bun.which("zenity", { PATH: env.PATH ?? "" });
  if (!zenity) return undefined;
  const run: Run = (args, input, signal) => runZenity([zenity, ...args], env, input, signal);
  return {
    async ask(dialog, signal) {
      // Nothing keeps zenity from taking the keyboard, so it starts only once the owner asks for it.
      for (let ownerIsHere = !dialog.unexpected; ; ownerIsHere = false) {
        if (!ownerIsHere) await waitForOwner(env.DISPLAY ?? "", hotkeys, signal);
        const button = await choose(run, dialog, signal);
        if (button !== undefined) return button;
      }
    },
    askText: (dialog, signal) => askText(run, dialog, signal),
  };
}

/** Return reaches zenity's OK, so that only puts the question off, and gives undefined. Escape reaches its Cancel. */
async function choose(run: Run, dialog: Dialog, signal: AbortSignal): Promise<number | undefined> {
  // A single underscore would make a keyboard shortcut.
  const labels = dialog.buttons.map((label) => label.replaceAll("_", "__"));
  const rows = dialog.body.split("\n").flatMap(wrap);
  const height = Math.min(FRAME_PX + BUTTON_PX * (labels.length + 1) + ROW_PX * rows.length, MAX_HEIGHT_PX);
  const args = [
    ...["--text-info", "--font=Monospace 10", `--width=${WIDTH_PX}`, `--height=${height}`],
    ...[`--title=${dialog.title}: ${dialog.heading}`, "--ok-label=Later", `--cancel-label=${labels.at(-1)}`],
    ...labels.slice(0, -1).map((label) => `--extra-button=${label}`),
  ];
  const { ok, printed } = await run(args, rows.join("\n"), signal);
  if (ok) return undefined;
  return labels.includes(printed) ? labels.indexOf(printed) : labels.length - 1;
}

async function askText(run: Run, dialog: TextDialog, signal: AbortSignal): Promise<string | undefined> {
  const { title, heading, body, buttons } = dialog;
  const labels = [`--ok-label=${buttons[0]}`, `--cancel-label=${buttons[1]}`];
  const args = ["--entry", `--width=${WIDTH_PX}`, `--title=${title}: ${heading}`, `--text=${body}`, ...labels];
  const { ok, printed } = await run(args, "", signal);
  return ok ? printed : undefined;
}

async function runZenity(
  argv: [string, ...string[]],
  env: Environment,
  input: string,
  signal: AbortSignal,
): ReturnType<Run> {
  const child = spawnSupervised(argv, {
    // zenity 3 would load a layout from its working directory.
    cwd: "/",
    // A scroll bar that hides itself would hide that there is more to read. In the C locale, "…" is refused.
    env: { ...env, ...EXIT_CODES, GTK_OVERLAY_SCROLLING: "0", LC_ALL: "C.UTF-8" },
    stdin: new Blob([input]),
    stdout: "pipe",
    stderr: "pipe",
    signal,
  });
  const [exit, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  signal.throwIfAborted();
  if (exit.exitCode === OK || exit.exitCode === OTHER)
    return { ok: exit.exitCode === OK, printed: stdout.replace(/\n$/, "") };
  const how = exit.signal ?? `exit code ${exit.exitCode}`;
  const lastWords = stderr.trim().split("\n").at(-1);
  throw new Failure("dialog_failed", `zenity ended without an answer (${how}). ${lastWords}`.trim());
}

/** GTK does not break a long word. Further rows hang under the line's value, past its bar, so that none can pose as a new line. */
function wrap(line: string): string[] {
  const label = /^\S{0,12} {2,12}(│ )?/.exec(line)?.[0] ?? "";
  const width = COLUMNS - label.length;
  const row = new RegExp(`.{1,${width}}$|.{${width >> 1},${width - 1}} |.{${width}}`, "gsu");
  const rows = line.slice(label.length).match(row) ?? [""];
  return rows.map((text, index) => (index === 0 ? label : " ".repeat(label.length)) + text);
}
