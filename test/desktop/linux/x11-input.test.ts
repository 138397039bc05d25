import { afterAll, beforeAll, expect, test } from "bun:test";
import type { Key } from "../../../src/desktop/keys.ts";
import { fake } from "../../../src/desktop/linux/x11/connection.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";
import { openSession, X11_PROGRAMS } from "./x11-support.ts";

const MIXED = 'Hello, <World> | "é É ß ÿ" Жж 日本語 👩‍👩‍👧 ❤️ 🇯🇵 e\u0301 ^`~@1';
/** More than a keyboard has unused keys. */
const MANY = String.fromCodePoint(...Array.from({ length: 60 }, (_, index) => 0x4e00 + index));

describeWith(X11_PROGRAMS, "X11 input", () => {
  let session: Awaited<ReturnType<typeof openSession>>;
  beforeAll(async () => {
    session = await openSession();
  });
  afterAll(() => session[Symbol.asyncDispose]());

  async function type(text: string) {
    for (const { segment } of new Intl.Segmenter().segment(text))
      await session.input.post({ kind: "text", grapheme: segment });
  }

  async function chord(...keys: Key[]) {
    for (const key of keys) await session.input.post({ kind: "key", key, down: true, modifiers: [] });
    for (const key of keys.toReversed()) await session.input.post({ kind: "key", key, down: false, modifiers: [] });
  }

  /** As the user's finger would. xdotool chooses a layout of its own for each key. */
  async function pressKeycode(keycode: number) {
    const { XServer } = await import("../../../src/desktop/linux/x11/server.ts");
    const x = await new XServer(session.display.env.DISPLAY).connection();
    await fake(x, "keyDown", keycode);
    await fake(x, "keyUp", keycode);
    x.close();
  }

  /** What a real text field holds after `act`. */
  async function entered(act: (pid: number) => Promise<void>) {
    const field = session.display.start(["zenity", "--entry", "--title=field"]);
    await session.display.focus(await session.display.waitForWindow("^field$"));
    await act(field.pid);
    await chord("return");
    return (await field.finished()).stdout.slice(0, -1);
  }

  test("types any text with Caps Lock on, and leaves the lock and the layout as they were", async () => {
    const { display } = session;
    await chord("caps_lock");
    const before = await display.run(["xmodmap", "-pke"]);
    expect(await entered(() => type(MIXED))).toBe(MIXED);
    expect(await display.run(["xset", "q"])).toMatch(/Caps Lock: +on/);
    await chord("caps_lock");
    await waitFor("the layout", async () => (await display.run(["xmodmap", "-pke"])) === before);
  });

  test("a program that reads its input late still gets the right characters", async () => {
    const text = await entered(async (pid) => {
      process.kill(pid, "SIGSTOP");
      const typing = type(MANY);
      // Longer than every wait that does not ask the program.
      await Promise.race([typing, Bun.sleep(800)]);
      process.kill(pid, "SIGCONT");
      await typing;
    });
    expect(text).toBe(MANY);
  });

  /** Does `work` while the window manager, which passes each click on, is stopped. */
  async function heldUp(work: (button: (down: boolean) => Promise<void>) => Promise<unknown>) {
    const { display, input } = session;
    const { x, y } = await display.bounds(await display.waitForWindow("^field$"));
    const at = { x: x + 3, y: y + 3 };
    process.kill(display.windowManager.pid, "SIGSTOP");
    try {
      await work((down) => input.post({ kind: "button", button: "left", down, at, clicks: 1, modifiers: [] }));
    } finally {
      process.kill(display.windowManager.pid, "SIGCONT");
    }
  }

  test("keys do not overtake a click that the window manager passes on late", async () => {
    const { display } = session;
    const text = await entered(async () => {
      const other = display.start(["xev", "-name", "other", "-geometry", "100x100+0+0"]);
      await display.focus(await display.waitForWindow("^other$"));
      let typing = Promise.resolve();
      await heldUp(async (button) => {
        for (const down of [true, false]) await button(down);
        typing = type("meant");
        await Promise.race([typing, Bun.sleep(300)]);
      });
      await typing;
      await other.stop();
    });
    expect(text).toBe("meant");
  });

  test("while a click does not arrive no key is pressed, but one that is down is released", async () => {
    const shift = (down: boolean) => session.input.post({ kind: "key", key: "shift", down, modifiers: [] });
    const text = await entered(async () => {
      await heldUp(async (button) => {
        await button(true);
        await shift(true);
        await button(false);
        await expect(type("lost")).rejects.toMatchObject({ code: "input_busy" });
        await expect(chord("space")).rejects.toMatchObject({ code: "input_busy" });
        await shift(false);
      });
      await waitFor("a key to be taken", () =>
        type("a").then(
          () => true,
          () => false,
        ),
      );
    });
    expect(text).toBe("a");
  });

  test.each([
    ["fr", false],
    ["ru", false],
    ["de,ru", true],
  ])("types and presses chords on the layout %s", async (layout, switched) => {
    const { display } = session;
    await display.run(["setxkbmap", "-layout", layout, "-option", "", "-option", "grp:caps_toggle"]);
    try {
      if (switched) await pressKeycode(66);
      const text = await entered(async () => {
        await type("wrong");
        await chord("control", { character: "a" });
        await type(`x${MIXED}`);
        await chord("home");
        await chord("shift", "right");
        await chord("forward_delete");
        await pressKeycode(38);
      });
      // The last key is the user's own, which shows the layout that they are left with.
      expect(text).toBe((layout === "fr" ? "q" : "ф") + MIXED);
    } finally {
      await display.run(["setxkbmap", "-layout", "us", "-option", ""]);
    }
  });

  test("buttons and the wheel arrive where they are aimed, with a left-handed mouse too", async () => {
    const { display, input } = session;
    const listener = display.start(["xev", "-name", "listener", "-event", "button", "-geometry", "300x300+100+100"]);
    await display.focus(await display.waitForWindow("^listener$"));
    await display.run(["xmodmap", "-e", "pointer = 3 2 1"]);
    const at = { x: 300, y: 320 };
    for (const button of ["left", "middle", "right"] as const)
      for (const down of [true, false])
        await input.post({ kind: "button", button, down, at, clicks: 1, modifiers: [] });
    await input.post({ kind: "scroll", vertical: 2, horizontal: -1, modifiers: [] });
    await input.post({ kind: "scroll", vertical: -1, horizontal: 1, modifiers: [] });
    await listener.waitForOutput(/button 6/);
    const presses = listener.output().matchAll(/ButtonPress.*?root:\((\d+,\d+)\).*?button (\d)/gs);
    expect([...presses].map(([, where, button]) => `${button} at ${where}`)).toEqual(
      [1, 2, 3, 4, 4, 7, 5, 6].map((button) => `${button} at 300,320`),
    );
    expect(await input.cursor()).toEqual(at);
  });

  test("refuses what X11 cannot press", async () => {
    await expect(chord("function")).rejects.toThrow("no Fn key");
    await expect(type("\u001b")).rejects.toThrow("U+001B");
  });
});
