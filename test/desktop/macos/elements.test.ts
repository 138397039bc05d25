// The AX back end against the recorder, with a small app behind it. None of this has met a real Mac.
import { expect, test } from "bun:test";
import { readTree } from "../../../src/desktop/elements.ts";
import { macosElements } from "../../../src/desktop/macos/accessibility/elements.ts";
import { failureOf } from "../../commands/recording-desktop.ts";
import { standInMac } from "./stand-in-mac.ts";

const { signal } = new AbortController();
const [GONE, HUNG, UNSUPPORTED] = [-25202, -25204, -25205];
const [ELEMENT_TYPE, VALUE_TYPE] = [1, 2];
const WINDOW = { pid: -42, title: "Form", bounds: { x: 1, y: 2, width: 30, height: 40 } };
const ax = (AXRole, rest = {}) => ({ AXRole, AXPosition: { pair: [1, 2] }, AXSize: { pair: [30, 40] }, ...rest });

/** An element with a `status` answers every message with it. */
function macShowing(...AXChildren) {
  const window = ax("AXWindow", { AXSubrole: "AXDialog", AXTitle: "Form", AXChildren });
  const give = (into, value) => (value === undefined ? UNSUPPORTED : void into.set([mac.recorder.handOver(value)]));
  const alive =
    (answer) =>
    (element, ...args) =>
      element.status ?? answer(element, ...args);
  const mac = standInMac({
    AXIsProcessTrusted: true,
    "NSObject -isKindOfClass:": (value, kind) =>
      ({ NSString: ["String"], NSNumber: ["Number", "Boolean"], NSArray: ["Array"] })[kind].includes(
        value.constructor.name,
      ),
    AXUIElementGetTypeID: ELEMENT_TYPE,
    AXValueGetTypeID: VALUE_TYPE,
    CFGetTypeID: (value) => (value.AXRole ? ELEMENT_TYPE : value.pair ? VALUE_TYPE : 0),
    AXValueGetValue: ({ pair }, _, into) => !into.set(pair),
    AXUIElementCreateApplication: { AXWindows: [window] },
    AXUIElementCopyAttributeValue: alive((element, name, into) => give(into, element[name])),
    AXUIElementCopyMultipleAttributeValues: alive((element, names, _, into) =>
      give(
        into,
        names.map((name) => element[name] ?? { missing: name }),
      ),
    ),
    AXUIElementGetAttributeValueCount: alive((element, name, into) =>
      element[name] ? void into.set([BigInt(element[name].length)]) : UNSUPPORTED,
    ),
    AXUIElementCopyAttributeValues: alive((element, name, from, most, into) =>
      give(into, element[name].slice(from, from + most)),
    ),
    AXUIElementIsAttributeSettable: alive((element, _, into) => void into.set([Number(!element.readOnly)])),
    AXUIElementSetAttributeValue: alive((element, name, value) => void Object.assign(element, { [name]: value })),
    AXUIElementPerformAction: alive(({ AXRole }) => (AXRole === "AXButton" ? 0 : UNSUPPORTED)),
  });
  return { ...mac, elements: macosElements(5) };
}

test("a window's elements are described, a password is never asked for, and odd answers are passed over", async () => {
  const title = ax("AXStaticText", { AXValue: "Name" });
  using mac = macShowing(
    ax("AXGroup", {
      AXChildren: [title, ax("AXTextField", { AXTitleUIElement: title, AXValue: "", AXFocused: true })],
    }),
    ax("AXTextField", { AXSubrole: "AXSecureTextField", AXPlaceholderValue: "PIN", AXValue: "1234" }),
    ax("AXCheckBox", { AXDescription: "Keep", AXValue: 1, AXEnabled: false }),
    ax("AXButton", { AXHidden: true }),
    ax("AXButton", { status: GONE }),
    "no element",
    ax("AXRuler", { AXTitle: 7, AXValue: ["list"], AXPosition: "here", AXSize: { pair: [Number.NaN, 1] } }),
  );
  await using tree = await readTree(mac.elements, WINDOW, {}, signal);
  expect(tree.elements).toMatchObject([
    { role: "dialog", nativeRole: "AXWindow", label: "Form", bounds: WINDOW.bounds, enabled: true },
    { role: "group" },
    { role: "staticText", label: "Name", depth: 2 },
    { role: "textField", label: "Name", value: "", focused: true, secure: false },
    { role: "textField", label: "PIN", secure: true },
    { role: "checkbox", label: "Keep", selected: true, enabled: false },
    { role: "other", bounds: { x: 0, y: 0, width: 0, height: 0 } },
  ]);
  const asked = mac.recorder.argumentsOf("AXUIElementCopyAttributeValue").map(([element]) => element.AXValue);
  expect(asked).not.toContain("1234");
  expect(mac.recorder.argumentsOf("AXUIElementCopyMultipleAttributeValues")[0][1]).not.toContain("AXValue");
  expect(mac.recorder.argumentsOf("AXUIElementSetMessagingTimeout")).toContainEqual([title, 1]);
});

test("values are set, a button is pressed and a field is focused, or the refusal is told", async () => {
  const app = [ax("AXTextField"), ax("AXSlider"), ax("AXButton", { readOnly: true })];
  using mac = macShowing(...app);
  using elements = mac.elements;
  const [, field, slider, button] = (await readTree(elements, WINDOW, {}, signal)).elements.map(({ handle }) => handle);
  await elements.setValue(field, "Grüße 🦞", signal);
  await elements.focus(field, signal);
  await elements.setValue(slider, "0.5", signal);
  await elements.press(button, signal);
  expect(await elements.read(field, signal)).toMatchObject({ handle: field, value: "Grüße 🦞", focused: true });
  expect(app[1].AXValue).toBe(0.5);
  expect(mac.recorder.argumentsOf("AXUIElementPerformAction")).toEqual([[app[2], "AXPress"]]);
  for (const refused of [
    () => elements.setValue(slider, " ", signal),
    () => elements.setValue(button, "x", signal),
    () => elements.focus(button, signal),
    () => elements.press(field, signal),
  ])
    expect(await failureOf(refused())).toStartWith("element_unsupported");

  app[0].status = GONE;
  await elements.release([button, button]);
  for (const handle of [field, button])
    expect(await failureOf(elements.read(handle, signal))).toStartWith("element_stale");
});

test("a long list is read only up to the limit, and other work runs between its rows", async () => {
  using mac = macShowing(...Array.from({ length: 5000 }, () => ax("AXRow")));
  const described = () => mac.recorder.argumentsOf("AXUIElementCopyMultipleAttributeValues").length;
  const seen = new Set();
  let watcher = setImmediate(function watch() {
    seen.add(described());
    watcher = setImmediate(watch);
  });
  await using tree = await readTree(mac.elements, WINDOW, { maxChildren: 20 }, signal);
  clearImmediate(watcher);
  expect([described(), tree.truncated.children]).toEqual([21, true]);
  expect(seen.size).toBeGreaterThanOrEqual(21);
});

test("a hung app ends the reading, and a call that fails holds nothing", async () => {
  using mac = macShowing(ax("AXButton"), ax("AXButton", { status: HUNG }), ax("AXButton"));
  await using tree = await readTree(mac.elements, WINDOW, {}, signal);
  expect([tree.elements.length, tree.truncated.time]).toEqual([1, true]);

  const cancel = new AbortController();
  const reading = failureOf(mac.elements.root(WINDOW, cancel.signal));
  cancel.abort(new Error("cancelled"));
  expect(await reading).toContain("cancelled");
});

test("our own window, an unknown one and a missing grant give no tree", async () => {
  using mac = macShowing();
  for (const other of [{ pid: process.pid }, { bounds: { ...WINDOW.bounds, x: 99 } }])
    expect(await failureOf(mac.elements.root({ ...WINDOW, ...other }, signal))).toStartWith(
      "accessibility_unavailable",
    );
  mac.recorder.answers.AXIsProcessTrusted = false;
  expect(await failureOf(mac.elements.root(WINDOW, signal))).toContain("permissions request accessibility");
});

test("an Electron app is asked for its elements, once, before they are read", async () => {
  using mac = macShowing();
  const app = mac.recorder.answers.AXUIElementCreateApplication;
  const [window] = app.AXWindows;
  mac.recorder.answers.AXUIElementSetAttributeValue = () => void setTimeout(() => window.AXChildren.push(ax("AXLink")));
  for (const _ of [1, 2]) {
    await using tree = await readTree(mac.elements, WINDOW, {}, signal);
    expect(tree.elements.map(({ role }) => role)).toEqual(["dialog", "link"]);
  }
  expect(mac.recorder.argumentsOf("AXUIElementSetAttributeValue")).toEqual([[app, "AXManualAccessibility", true]]);
});
