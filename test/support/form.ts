import { DISPLAY_PROGRAMS, type TestDisplay } from "./display.ts";
import type { Program } from "./harness/debian-packages.ts";
import type { Running } from "./harness/product.ts";
import { waitFor } from "./wait.ts";

const LAUNCHER = "/usr/libexec/at-spi-bus-launcher";

/** For `describeWith`. */
export const FORM_PROGRAMS: Program[] = [...DISPLAY_PROGRAMS, "zenity", LAUNCHER];

/** Starts the display's accessibility bus. Do so before starting the product, which looks for it once. */
export async function startAccessibility(display: TestDisplay): Promise<Running> {
  const launcher = display.start([LAUNCHER, "--launch-immediately"]);
  await waitFor("the accessibility bus", () => busAddress(display).catch(() => ""));
  return launcher;
}

function ask(display: TestDisplay, bus: string, name: string, ...call: string[]): Promise<string> {
  return display.run(["dbus-send", bus, "--print-reply=literal", `--dest=${name}`, ...call]);
}

function busAddress(display: TestDisplay): Promise<string> {
  return ask(display, "--session", "org.a11y.Bus", "/org/a11y/bus", "org.a11y.Bus.GetAddress");
}

/** A program may show its window before the registry lists it. The newest is listed last. */
async function isRegistered(display: TestDisplay, pid: number): Promise<boolean> {
  const bus = `--bus=${await busAddress(display)}`;
  const list = ["/org/a11y/atspi/accessible/root", "org.a11y.atspi.Accessible.GetChildren"];
  const names = (await ask(display, bus, "org.a11y.atspi.Registry", ...list)).match(/:\d+\.\d+/g) ?? [];
  for (const name of names.reverse()) {
    const owner = ["/", "org.freedesktop.DBus.GetConnectionUnixProcessID", `string:${name}`];
    if ((await ask(display, bus, "org.freedesktop.DBus", ...owner).catch(() => "")) === `uint32 ${pid}`) return true;
  }
  return false;
}

export interface Form {
  title: string;
  /** The X window's id. */
  window: number;
  program: Running;
  /** What the form held when OK was pressed, which closes it. Throws if it was cancelled. */
  submitted(): Promise<string>;
}

/**
 * A real GTK window, after `startAccessibility`. By default it has a text "Name", one text field, and the buttons "Cancel"
 * and "OK". Other zenity arguments give another form.
 */
export async function openForm(display: TestDisplay, title = "Form", args = ["--entry", "--text=Name"]): Promise<Form> {
  const program = display.start(["zenity", `--title=${title}`, ...args], {
    env: { NO_AT_BRIDGE: "0", GTK_A11Y: "atspi" },
  });
  const window = await display.waitForWindow(`^${title}$`);
  await display.focus(window);
  await waitFor("the form's accessibility", () => isRegistered(display, program.pid));
  async function submitted(): Promise<string> {
    const { exitCode, stdout, stderr } = await program.finished();
    if (exitCode !== 0) throw new Error(`The form exited with ${exitCode}: ${stderr}`);
    return stdout.replace(/\n$/, "");
  }
  return { title, window, program, submitted };
}
