import { DISPLAY_PROGRAMS } from "../../support/display.ts";
import { childrenOf } from "../../support/processes.ts";
import { waitFor } from "../../support/wait.ts";

export const PROMPT_PROGRAMS = [...DISPLAY_PROGRAMS, "zenity", "xclip"];
export const TITLE = "OpenClaw: Allow";

/** Distances from the window's bottom right corner, in GTK's default theme. */
const LAST_BUTTON = { x: 70, y: 36 };
const BUTTON_STEP = 132;

export const zenityOf = (app) => childrenOf(app.pid).find(({ command }) => command.includes("zenity"));

/** Waits for the prompt and handles it as a person would. `buttons` are those expected, from the left. */
export async function promptOn(display, buttons = ["Deny", "Allow once", "Always allow", "More…"]) {
  const window = await display.waitForWindow(TITLE);
  await display.focus(window);
  const { x, y, width, height } = await display.bounds(window);
  const clickAt = (left, top) => display.xdotool("mousemove", x + left, y + top, "click", 1);
  const gone = () => waitFor("the prompt to close", async () => !(await display.findWindows(TITLE)).includes(window));
  const buttonAt = (label) => {
    const fromRight = buttons.length - 1 - buttons.indexOf(label);
    return [width - LAST_BUTTON.x - fromRight * BUTTON_STEP, height - LAST_BUTTON.y];
  };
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
