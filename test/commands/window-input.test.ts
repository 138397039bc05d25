// Faults that a real window does not have on demand, on a stand-in. computer-elements.test.ts uses real windows.
import { expect, test } from "bun:test";
import { Failure } from "../../src/base/failure.ts";
import { failureOf, recordingDesktop } from "./recording-desktop.ts";

async function observed(facts = {}) {
  const bounds = { x: 0, y: 0, width: 100, height: 100 };
  const windows = [{ id: 1, pid: 1, bounds, onScreen: true, focused: true }];
  const element = { role: "textField", bounds: { ...bounds, y: 50, height: 900 }, enabled: true, ...facts };
  const held = new Set<number>();
  let handles = 0;
  const desk = recordingDesktop(undefined, {
    apps: { windows: async () => windows, raise: async () => desk.events.push("raise") },
    elements: {
      root: async () => held.add(++handles) && { ...element, handle: handles },
      children: async () => ({ children: [], more: false }),
      read: async () => element,
      setValue: async () => desk.events.push("set"),
      focus: () => Promise.reject(new Failure("element_unsupported", "no focus")),
      release: async (released) => released.map((handle) => held.delete(handle)),
    },
  });
  const windowRef = "window:1:1";
  const observe = (extra?) => desk.act({ action: "get_window_state", windowRef, includeScreenshot: false }, extra);
  const { observationId, elements } = (await observe()).observation;
  const refs = { windowRef, observationId, elementRef: elements[0].elementRef };
  return { ...desk, windows, held, observe, on: (params) => desk.act({ ...refs, ...params }) };
}

test("a field that refuses the focus is clicked where it shows, and a button is not", async () => {
  const field = await observed();
  await field.on({ action: "type", text: "x" });
  expect(field.events).toEqual(["raise", "move 50,75", "left down 1", "left up 1", "text x"]);
  const button = await observed({ role: "button" });
  expect(await failureOf(button.on({ action: "key", keys: "space" }))).toContain("COMPUTER_REFUSED_action_refused");
  expect(button.events).toEqual(["raise"]);
});

test.each([
  [{ enabled: false }, "disabled"],
  [{ bounds: { x: 0, y: 100, width: 9, height: 9 } }, "outside its window"],
])("an element with %j is refused before its window is raised", async (facts, problem) => {
  const { on, events } = await observed(facts);
  expect(await failureOf(on({ action: "left_click" }))).toContain(problem);
  expect(events).toEqual([]);
});

test("no input goes to a window that stays covered or without the keyboard", async () => {
  const desks = [await observed(), await observed()];
  desks[0].windows.unshift({ ...desks[0].windows[0], id: 2, focused: false });
  desks[1].windows[0].focused = false;
  const results = await Promise.all(desks.map(({ on }) => on({ action: "type", text: "x" })));
  const escalated = { ok: false, escalation: { reasonCode: "foreground_ineffective" } };
  expect(results).toMatchObject([escalated, escalated]);
  expect(desks.flatMap(({ events }) => events)).toEqual(["raise", "raise"]);
});

test("an open prompt, a lock and a missing grant each stop set_value", async () => {
  const { on, events, inputQueue, world, observe } = await observed();
  const set = () => failureOf(on({ action: "set_value", value: "x" }));
  const gate = await inputQueue.close();
  expect(await set()).toContain("approval prompt");
  gate[Symbol.dispose]();
  world.lock = "locked";
  for (const outcome of [set(), failureOf(observe())]) expect(await outcome).toContain("COMPUTER_DESKTOP_LOCKED");
  Object.assign(world, { lock: "unlocked", permissions: { accessibility: false } });
  for (const outcome of [set(), failureOf(observe())]) expect(await outcome).toContain("ACCESSIBILITY_REQUIRED");
  expect(events).toEqual([]);
  world.permissions = {};
  expect(await on({ action: "set_value", value: "x" })).toEqual({ ok: true, effect: "unverifiable" });
});

test("only the latest observation is kept, and none after a disconnect", async () => {
  const { observe, held, act, disconnect } = await observed();
  await observe({ idempotencyKey: "same" });
  await observe({ idempotencyKey: "same" });
  await act({ action: "get_accessibility_tree" });
  expect([...held]).toEqual([3]);
  disconnect();
  expect([...held]).toEqual([]);
});
