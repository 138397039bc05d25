import { afterAll, beforeAll, expect, test } from "bun:test";
import type { Apps, Elements } from "../../../src/desktop/desktop.ts";
import { findElements, readTree, rereadElement } from "../../../src/desktop/elements.ts";
import { atspiElements } from "../../../src/desktop/linux/atspi/atspi.ts";
import { openX11Session } from "../../../src/desktop/linux/session.ts";
import { startDisplay, type TestDisplay } from "../../support/display.ts";
import { FORM_PROGRAMS, type Form, openForm, startAccessibility } from "../../support/form.ts";
import type { Running } from "../../support/harness/product.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";

describeWith(FORM_PROGRAMS, "the accessibility tree of a GTK window", () => {
  const held = new AsyncDisposableStack();
  const { signal } = new AbortController();
  const COMPLETE = { depth: false, count: false, children: false, time: false };
  let display: TestDisplay;
  let launcher: Running;
  let apps: Apps;
  let elements: Elements;
  let withoutBus: Elements | undefined;
  let shared: Form;

  beforeAll(async () => {
    display = held.use(await startDisplay());
    withoutBus = await atspiElements(display.fullEnv, held);
    launcher = await startAccessibility(display);
    ({ apps } = await openX11Session(display.fullEnv, held));
    elements = await atspiElements(display.fullEnv, held);
    shared = await openForm(display, "Shared");
  });
  afterAll(() => held.disposeAsync());

  const windowOf = (id) => waitFor("the window", async () => (await apps.windows()).find((each) => each.id === id));
  const treeOf = async (form, limits = {}) => readTree(elements, await windowOf(form.window), limits, signal);
  const first = (tree, query) => findElements(tree.elements, query)[0];
  const failure = (promise) =>
    promise.then(
      () => undefined,
      (error) => error,
    );
  const code = async (promise) => (await failure(promise))?.code;

  test("is absent without an accessibility bus", async () => {
    expect(withoutBus).toBeUndefined();
    expect(await atspiElements({ PATH: display.fullEnv.PATH }, held)).toBeUndefined();
  });

  test("lists the controls in order, and finds them by label, then role", async () => {
    await using tree = await treeOf(shared);
    expect(tree.truncated).toEqual(COMPLETE);
    expect(tree.elements.filter(({ role }) => role !== "group")).toMatchObject([
      { role: "dialog", label: "Shared", depth: 0 },
      { role: "staticText", label: "Name" },
      { role: "textField", value: "", focused: true, enabled: true, secure: false },
      { role: "button", nativeRole: "push button", label: "Cancel", focused: false },
      { role: "button", label: "OK" },
    ]);
    expect(first(tree, " ok ").label).toBe("OK");
    expect(findElements(tree.elements, "button").map(({ label }) => label)).toEqual(["Cancel", "OK"]);
    expect(findElements(tree.elements, " ")).toEqual([]);
  });

  test("sets text, moves the focus and presses, after which the handles are stale", async () => {
    const form = await openForm(display, "Press");
    await using tree = await treeOf(form);
    const [field, ok, text] = ["textField", "OK", "staticText"].map((query) => first(tree, query));
    await elements.setValue(field.handle, "x".repeat(5000), signal);
    expect((await rereadElement(elements, field, signal)).value).toHaveLength(4096);
    await elements.setValue(field.handle, "Grüße <b>😀", signal);
    expect(await code(elements.setValue(field.handle, "a\0b", signal))).toBe("element_unsupported");
    expect(await code(elements.setValue(ok.handle, "a", signal))).toBe("element_unsupported");
    expect(await code(elements.press(text.handle, signal))).toBe("element_unsupported");
    await elements.focus(ok.handle, signal);
    await waitFor("the focus", async () => (await rereadElement(elements, ok, signal)).focused);
    await elements.press(ok.handle, signal);
    expect(await form.submitted()).toBe("Grüße <b>😀");
    expect(await code(elements.press(ok.handle, signal))).toBe("element_stale");
  });

  test("never gives a password, and a click within a button's bounds lands on it", async () => {
    const form = await openForm(display, "Secret", ["--entry", "--hide-text", "--entry-text=hunter2"]);
    await using tree = await treeOf(form);
    expect(first(tree, "textField").secure).toBe(true);
    expect(await elements.read(first(tree, "textField").handle, signal)).not.toHaveProperty("value");
    expect(JSON.stringify(tree)).not.toContain("hunter2");
    const { x, y, width, height } = first(tree, "OK").bounds;
    await display.xdotool("mousemove", x + (width >> 1), y + (height >> 1), "click", 1);
    expect(await form.submitted()).toBe("hunter2");
  });

  test("sets a slider within its range", async () => {
    const form = await openForm(display, "Volume", ["--scale", "--value=7"]);
    await using tree = await treeOf(form);
    const { handle, value } = first(tree, "slider");
    expect(value).toBe("7");
    for (const bad of ["", "many", "101"])
      expect((await failure(elements.setValue(handle, bad, signal))).message).toContain("from 0 to 100");
    await elements.setValue(handle, "42", signal);
    await elements.press(first(tree, "OK").handle, signal);
    expect(await form.submitted()).toBe("42");
  });

  test("says which limit cut the tree", async () => {
    await using whole = await treeOf(shared);
    await using exact = await treeOf(shared, { maxElements: whole.elements.length + 2 });
    await using shallow = await treeOf(shared, { maxDepth: 1 });
    await using few = await treeOf(shared, { maxElements: 3 });
    await using narrow = await treeOf(shared, { maxChildren: 1 });
    await using hurried = await treeOf(shared, { timeoutMs: 0 });
    expect([exact, shallow, few, narrow, hurried].map(({ truncated }) => truncated)).toEqual([
      COMPLETE,
      ...["depth", "count", "children", "time"].map((limit) => ({ ...COMPLETE, [limit]: true })),
    ]);
    expect(Math.max(...shallow.elements.map(({ depth }) => depth))).toBe(1);
    expect(few.elements).toHaveLength(3);
    expect(narrow.elements.map(({ depth }) => depth)).toEqual([...narrow.elements.keys()]);
  });

  test("releases one tree's handles and no other's", async () => {
    await using kept = await treeOf(shared);
    const dropped = await treeOf(shared);
    await dropped[Symbol.asyncDispose]();
    expect(await code(rereadElement(elements, first(dropped, "OK"), signal))).toBe("element_stale");
    expect((await rereadElement(elements, first(kept, "OK"), signal)).label).toBe("OK");
  });

  test("gives no bounds when the app and the X server disagree on the window's place", async () => {
    const window = await windowOf(shared.window);
    await using tree = await readTree(elements, { ...window, bounds: { ...window.bounds, x: 0 } }, {}, signal);
    expect(first(tree, "OK").bounds).toEqual({ x: 0, y: 0, width: 0, height: 0 });
  });

  test("a frozen app fails by itself, and works again once it runs", async () => {
    const form = await openForm(display, "Frozen");
    process.kill(form.program.pid, "SIGSTOP");
    try {
      const stuck = code(treeOf(form));
      await using other = await treeOf(shared);
      expect(other.truncated).toEqual(COMPLETE);
      expect(await stuck).toBe("app_unresponsive");
    } finally {
      process.kill(form.program.pid, "SIGCONT");
    }
    await using tree = await treeOf(form);
    expect(first(tree, "OK").role).toBe("button");
  });

  test("says what to do about an app without accessibility", async () => {
    display.start(["zenity", "--entry", "--title=Mute"]);
    expect(await failure(treeOf({ window: await display.waitForWindow("^Mute$") }))).toMatchObject({
      code: "accessibility_unavailable",
      message: expect.stringContaining("NO_AT_BRIDGE"),
    });
  });

  test("connects again after the bus restarts, where old handles are stale", async () => {
    await using before = await treeOf(shared);
    await launcher.stop();
    await waitFor("the bus to end", async () => (await code(treeOf(shared))) === "accessibility_unavailable");
    await startAccessibility(display);
    await using after = await treeOf(await openForm(display, "After"));
    expect(first(after, "OK").role).toBe("button");
    expect(await code(elements.press(first(before, "OK").handle, signal))).toBe("element_stale");
  });
});
