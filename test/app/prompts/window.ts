import { DISPLAY_PROGRAMS } from "../../support/display.ts";
import { childrenOf } from "../../support/processes.ts";
import { waitFor } from "../../support/wait.ts";

export const PROMPT_PROGRAMS = [...DISPLAY_PROGRAMS, "zenity", "xclip"];
export const TITLE = "OpenClaw: Allow";

export const BANNER = "OpenClaw needs your answer";
export const ANSWER_KEY = "ctrl+alt+shift+a";

export const zenityOf = (app) => childrenOf(app.pid).find(({ command }) => command.includes("zenity"));

/** Goes to the next prompt with its key, unless its window is already there. */
export function openPrompt(display, title = TITLE): Promise<number> {
  return waitFor(`a window titled ${title}`, async () => {
    if ((await display.findWindows(BANNER)).length > 0) await display.xdotool("key", ANSWER_KEY);
    return (await display.findWindows(title))[0];
  });
}

/** Handles the prompt as a person would. `choices` are those expected, from the left, without those that are always there. */
export async function promptOn(display, choices = ["Deny", "Allow once", "Always allow", "More…"]) {
  const [last, ...others] = choices;
  const buttons = [last, "Later", ...others, ...(last === "Deny" ? ["Deny with note…"] : [])];
  const window = await openPrompt(display);
  await display.focus(window);
  const { x, y, width, height } = await display.bounds(window);
  const clickAt = (left, top) => display.xdotool("mousemove", x + left, y + top, "click", 1);
  const gone = () => waitFor("the prompt to close", async () => !(await display.findWindows(TITLE)).includes(window));
  // In GTK's default theme, all buttons are as wide as the widest.
  const step = 44 + 7.7 * Math.max(...buttons.map((label) => label.length));
  const buttonAt = (label) => [Math.round(width - (buttons.length - buttons.indexOf(label) - 0.5) * step), height - 25];
  return {
    gone,
    async click(label) {
      await clickAt(...buttonAt(label));
      await gone();
    },
    async press(keys) {
      await display.xdotool("key", keys);
      await gone();
    },
    /** The window's text, through the clipboard, once it matches. */
    async text(complete) {
      await clickAt(width / 2, height / 2);
      return waitFor(`${complete} in the prompt`, async () => {
        await display.xdotool("key", "ctrl+a", "ctrl+c");
        const { stdout } = await display.start(["xclip", "-o", "-selection", "clipboard"]).finished();
        return complete.test(stdout) && stdout;
      });
    },
  };
}

export async function denyWithNote(display, note: string, choices?: string[]): Promise<void> {
  await (await promptOn(display, choices)).click("Deny with note…");
  await display.focus(await display.waitForWindow("Deny with a note"));
  await display.xdotool("type", note);
  await display.xdotool("key", "Return");
}
