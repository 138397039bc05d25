import { mkdtempDisposable, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import type { Environment } from "../../state/profile.ts";
import type { Dialog, Dialogs } from "../desktop.ts";

const COLUMNS = 80;
const MIN_ROWS = 7;
const MAX_ROWS = 22;
const ROW_PX = 20;
const WIDTH_PX = 740;
const FRAME_PX = 150;

/** By default zenity exits with 1 for Escape, for an extra button and for a display that it cannot open. */
const ANSWERED = 10;
const EXIT_CODES = Object.fromEntries(
  ["OK", "CANCEL", "ESC", "EXTRA"].map((outcome) => [`ZENITY_${outcome}`, String(ANSWERED)]),
);

export function zenityDialogs(env: Environment): Dialogs | undefined {
  const zenity = Bun.which("zenity", { PATH: env.PATH ?? "" });
  return zenity ? { ask: (dialog, signal) => ask(zenity, env, dialog, signal) } : undefined;
}

/** Keys reach zenity's OK and Cancel, so both stand for the default, and every other choice is an extra button. */
async function ask(zenity: string, env: Environment, dialog: Dialog, signal: AbortSignal): Promise<number> {
  // A single underscore would make a keyboard shortcut.
  const labels = dialog.buttons.map((label) => label.replaceAll("_", "__"));
  const rows = dialog.body.split("\n").flatMap(wrap);
  const height = FRAME_PX + ROW_PX * Math.min(Math.max(rows.length, MIN_ROWS), MAX_ROWS);
  const argv = [
    ...[zenity, "--text-info", "--font=Monospace 10", `--width=${WIDTH_PX}`, `--height=${height}`],
    `--title=${dialog.title}: ${dialog.heading}`,
    `--ok-label=${labels.at(-1)}`,
    ...labels.slice(0, -1).map((label) => `--extra-button=${label}`),
  ];

  await using directory = await mkdtempDisposable(join(tmpdir(), "openclaw-dialog-"));
  await writeFile(join(directory.path, "zenity.ui"), layout(dialog.heading));
  const child = spawnSupervised(argv, {
    cwd: directory.path,
    // A scroll bar that hides itself would hide that there is more to read.
    env: { ...env, ...EXIT_CODES, GTK_OVERLAY_SCROLLING: "0" },
    stdin: new Blob([rows.join("\n")]),
    stdout: "pipe",
    stderr: "pipe",
    signal,
  });
  const [exit, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  signal.throwIfAborted();
  if (exit.exitCode !== ANSWERED) {
    const how = exit.signal ?? `exit code ${exit.exitCode}`;
    const lastWords = stderr.trim().split("\n").at(-1);
    throw new Failure("dialog_failed", `zenity ended without an answer (${how}). ${lastWords}`.trim());
  }
  const chosen = labels.indexOf(stdout.replace(/\n$/, ""));
  return chosen < 0 ? labels.length - 1 : chosen;
}

/** GTK does not break a long word. Further rows hang under the line's value, past its bar, so that none can pose as a new line. */
function wrap(line: string): string[] {
  const label = /^\S{0,12} {2,12}(│ )?/.exec(line)?.[0] ?? "";
  const width = COLUMNS - label.length;
  const row = new RegExp(`.{1,${width}}$|.{${width >> 1},${width - 1}} |.{${width}}`, "gsu");
  const rows = line.slice(label.length).match(row) ?? [""];
  return rows.map((text, index) => (index === 0 ? label : " ".repeat(label.length)) + text);
}

/**
 * zenity 3 prefers a layout in its working directory to its own. Ours adds the heading and leaves out Cancel.
 * The answers mean the same with a zenity that ignores it.
 */
function layout(heading: string): string {
  const widget = (type: string, id: string, properties: Record<string, string | number>, inner = ""): string => {
    const lines = Object.entries(properties).map(([name, value]) => `<property name="${name}">${value}</property>`);
    return `<object class="Gtk${type}" id="zenity_text_${id}">${lines.join("")}${inner}</object>`;
  };
  const child = (object: string): string => `<child>${object}</child>`;
  const visible = 1;
  const margins = { left_margin: 12, right_margin: 12, top_margin: 10, bottom_margin: 10 };
  const text = widget("TextView", "view", { visible, ...margins, wrap_mode: "word", pixels_below_lines: 3 });
  const bold = `<attributes><attribute name="weight" value="bold"/><attribute name="scale" value="1.25"/></attributes>`;
  const content = [
    widget("Label", "heading", { visible, label: Bun.escapeHTML(heading), xalign: 0, wrap: 1 }, bold),
    widget("ScrolledWindow", "scrolled_window", { visible, vexpand: 1, shadow_type: "in" }, child(text)),
    widget("CheckButton", "checkbox", {}),
  ];
  const ok = widget("Button", "close_button", { visible, can_default: 1, has_default: 1, has_focus: 1 });
  const buttons = [widget("Button", "cancel_button", {}), ok].map(child);
  const actions = `<child internal-child="action_area">${widget("ButtonBox", "actions", {}, buttons.join(""))}</child>`;
  const box = widget("Box", "box", { spacing: 12 }, actions + content.map(child).join(""));
  const responses = `<action-widgets><action-widget response="close">zenity_text_close_button</action-widget></action-widgets>`;
  const window = { border_width: 16, window_position: "center", type_hint: "dialog" };
  const dialog = widget("Dialog", "dialog", window, `<child internal-child="vbox">${box}</child>${responses}`);
  return `<interface><object class="GtkTextBuffer" id="textbuffer1"/>${dialog}</interface>`;
}
