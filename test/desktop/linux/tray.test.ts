import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { askBus } from "../../../src/desktop/linux/dbus.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../../support/display.ts";
import { askApp } from "../../support/exec.ts";
import type { Product, Running } from "../../support/harness/product.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";

const WATCHER = "org.kde.StatusNotifierWatcher";
/** One panel in the top left corner, with nothing but a tray. */
const PANEL = `<channel name="xfce4-panel" version="1.0">
  <property name="configver" type="int" value="2"/>
  <property name="panels" type="array"><value type="int" value="1"/>
    <property name="panel-1" type="empty">
      <property name="position" type="string" value="p=6;x=0;y=0"/>
      <property name="position-locked" type="bool" value="true"/>
      <property name="size" type="uint" value="32"/>
      <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
    </property>
  </property>
  <property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/></property>
</channel>`;

describeWith([...DISPLAY_PROGRAMS, "xfce4-panel"], "the menu in Xfce's tray", () => {
  let display: TestDisplay;
  let product: Product;
  let app: Running;
  let panel: Running;
  let item: string;

  const call = (message) => askBus(display.env.DBUS_SESSION_BUS_ADDRESS, (bus) => bus.invoke(message));
  async function registered(): Promise<string | undefined> {
    const property = { interface: "org.freedesktop.DBus.Properties", member: "Get", signature: "ss" };
    const body = [WATCHER, "RegisteredStatusNotifierItems"];
    const items = await call({ destination: WATCHER, path: "/StatusNotifierWatcher", ...property, body }).catch(
      () => [],
    );
    return items[0]?.split("/")[0];
  }
  async function startPanel(): Promise<void> {
    panel = display.start(["xfce4-panel", "--disable-wm-check"]);
    item = await waitFor(() => `the item:\n${app.output()}${panel.output()}`, registered);
  }
  async function rows() {
    const menu = { destination: item, path: "/MenuBar", interface: "com.canonical.dbusmenu" };
    const [, [, , children]] = await call({ ...menu, member: "GetLayout", signature: "iias", body: [0, -1, []] });
    return children.map(([id, properties]) => ({ id, ...properties }));
  }
  const shows = (label: RegExp) => waitFor(`${label}`, async () => (await rows()).find((row) => label.test(row.label)));

  async function openMenu(): Promise<void> {
    // The tray's tooltip has the same name, and is less than 100 pixels high.
    const isOpen = async () => {
      const windows = await display.findWindows("^wrapper-2.0$");
      return (await Promise.all(windows.map((id) => display.bounds(id)))).some(({ height }) => height > 100);
    };
    await waitFor("the menu to close", async () => !(await isOpen()));
    // The panel takes the item some time before it draws it, and gives no sign.
    await waitFor("the menu to open", () =>
      display.xdotool("mousemove", 12, 16, "click", 1, "sleep", 0.5).then(isOpen),
    );
  }

  /** Opens the panel's own menu with the mouse, and goes up from its end with the keyboard. */
  async function choose(label: string): Promise<void> {
    await openMenu();
    const choices = (await rows()).filter(({ enabled }) => enabled).reverse();
    const steps = choices.findIndex((row) => row.label === label);
    await display.xdotool("key", "End", ...Array(steps).fill("Up"), "Return");
  }

  beforeAll(async () => {
    display = await startDisplay();
    product = newProduct(display.env);
    await setPolicy(product, {
      defaults: { security: "allowlist", ask: "off" },
      agents: { main: { allowlist: [{ pattern: "**/dbus-send" }] } },
    });
    app = await product.startApp(["--attach-only"]);
    writePrivateFile(join(display.dir, ".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml"), PANEL);
    const [settings] = new Bun.Glob("*/xfce4/xfconf/xfconfd").scanSync({ cwd: "/usr/lib", absolute: true });
    display.start([settings]);
    const bus = display.env.DBUS_SESSION_BUS_ADDRESS;
    await waitFor("Xfce's settings", () => askBus(bus, (session) => session.nameHasOwner("org.xfce.Xfconf")));
    await startPanel();
  });
  afterAll(async () => {
    await product?.[Symbol.asyncDispose]();
    await display?.stop();
  });

  test("a tray that comes after the app gets the menu, whose switches work", async () => {
    await shows(/^OpenClaw: No Gateway$/);
    await choose("Allow Screen Capture");
    await waitFor("the switch", async () => (await shows(/Screen Capture/))["toggle-state"] === 0);
    expect((await product.cli(["settings", "get", "screen.enabled"])).stdout.trim()).toBe("false");
  });

  test("Undo last change says what it did", async () => {
    await choose("Undo last change");
    await shows(/nothing to undo/i);
  });

  test("an agent's command cannot choose from the menu", async () => {
    const { id } = await shows(/Allow Camera/);
    const event = ["com.canonical.dbusmenu.Event", `int32:${id}`, "string:clicked", "variant:int32:0", "uint32:0"];
    const bus = `--bus=${display.env.DBUS_SESSION_BUS_ADDRESS}`;
    const { payload } = await askApp(product, [
      "dbus-send",
      bus,
      "--print-reply",
      `--dest=${item}`,
      "/MenuBar",
      ...event,
    ]);
    expect(payload.stderr).toContain("may not use the menu");
    expect(await shows(/Allow Camera/)).toMatchObject({ "toggle-state": 0 });
  });

  test("the pause key works while a menu has the keyboard, and the menu resumes", async () => {
    await openMenu();
    await display.xdotool("key", "ctrl+alt+shift+p", "Escape");
    await shows(/^OpenClaw: Paused$/);
    await choose("Pause");
    await shows(/^OpenClaw: No Gateway$/);
  });

  test("a tray that restarts gets the menu again, and Quit ends the app", async () => {
    await panel.stop();
    await waitFor("the tray to go", async () => !(await registered()));
    await startPanel();
    await choose("Quit OpenClaw");
    expect(await app.finished()).toMatchObject({ exitCode: 0 });
    expect(app.output()).not.toContain("warn");
  });
});
