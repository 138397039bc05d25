import { expect, test } from "bun:test";
import fc from "fast-check";
import { toScreen } from "../../src/commands/screen/frame.ts";
import { parseChord } from "../../src/desktop/chords.ts";
import { contains } from "../../src/desktop/geometry.ts";
import { rounds } from "../support/properties/rounds.ts";
import { failureOf, recordingDesktop } from "./recording-desktop.ts";

const { at } = recordingDesktop();

test.each([
  [{ action: "left_click", ...at(10, 20) }, "move 20,40; left down 1; left up 1"],
  [{ action: "middle_click", ...at(1000, 500) }, "move 1999,999; middle down 1; middle up 1"],
  [{ action: "double_click", ...at(0, 0) }, "move 0,0; left down 1; left up 1; left down 2; left up 2"],
  [
    { action: "right_click", ...at(1, 1), modifiers: "ALT" },
    "option down [option]; move 2,2 [option]; right down 1 [option]; right up 1 [option]; option up",
  ],
  // An upright display left of the main one: the model's picture is 500x1000.
  [{ action: "mouse_move", ...at(250, 500, 1) }, "move -500,500"],
  [{ action: "scroll", scrollDirection: "down" }, "scroll -3,0"],
  [{ action: "scroll", scrollDirection: "left", scrollAmount: 999, ...at(1, 1) }, "move 2,2; scroll 0,100"],
  [
    { action: "type", text: "e\u0301👩‍👩‍👧\r\n\t" },
    "text e\u0301; text 👩‍👩‍👧; return down; return up; tab down; tab up",
  ],
  [{ action: "key", keys: "T, Cmd" }, "command down [command]; t down [command]; t up [command]; command up"],
  [{ action: "hold_key", keys: "Page_Down", durationMs: -1 }, "page_down down; page_down up"],
])("%j posts its events", async (params, expected) => {
  const { act, events } = recordingDesktop();
  expect(await act(params)).toEqual({ ok: true });
  expect(events.join("; ")).toBe(expected);
});

test("a drag takes 24 steps with the button down", async () => {
  const { act, events } = recordingDesktop();
  await act({ action: "left_click_drag", ...at(24, 12), fromX: 0, fromY: 0 });
  const steps = Array.from({ length: 24 }, (_, step) => `drag ${2 * step + 2},${step + 1}`);
  expect(events).toEqual(["move 0,0", "left down 1", ...steps, "left up 1"]);
});

test("a separator can be a chord's last key", () => {
  expect(parseChord("ctrl++")).toEqual(["control", { character: "+" }]);
  expect(parseChord("cmd+,")).toEqual(["command", { character: "," }]);
  expect(parseChord(" ArrowLeft + Shift ")).toEqual(["shift", "left"]);
});

test("every pixel of the model's picture lies on its display", () => {
  const [side, origin, part] = [
    fc.integer({ min: 200, max: 8000 }),
    fc.integer({ min: -9000, max: 9000 }),
    fc.nat(100),
  ];
  const rect = fc.record({ x: origin, y: origin, width: side, height: side });
  const property = fc.property(rect, side, part, part, (bounds, refWidth, across, down) => {
    const width = Math.min(refWidth, bounds.width);
    const height = (width * bounds.height) / bounds.width;
    const shrink = Math.min(1, refWidth / height);
    const pixel = { x: (width * shrink * across) / 100, y: (height * shrink * down) / 100 };
    const point = toScreen(pixel, bounds, refWidth);
    expect(contains(bounds, point)).toBe(true);
    expect(Math.abs(point.x - bounds.x - (bounds.width * across) / 100)).toBeLessThan(1.001);
  });
  for (const round of rounds(300)) fc.assert(property, round);
});

test.each([
  [{}, "action: "],
  [{ action: "constructor" }, "COMPUTER_UNSUPPORTED_ACTION: "],
  [{ action: "left_click", ...at(1, 1), x: "1" }, "x: "],
  [{ action: "left_click", ...at(1, 1), y: undefined }, "both of its coordinates"],
  [{ action: "left_click", x: 1, y: 1 }, "displayFrameId"],
  [{ action: "left_click", ...at(1, 1), refWidth: 999 }, "stale"],
  [{ action: "left_click", ...at(1, 1), screenIndex: 1 }, "stale"],
  [{ action: "left_click", ...at(1, 1), screenIndex: 2 }, "invalid screen index 2"],
  [{ action: "left_click", ...at(1002, 1), modifiers: "shift" }, "outside the screenshot, which is 1000x500"],
  [{ action: "left_click", ...at(1, 1), modifiers: "shift+a" }, 'unknown modifier "a"'],
  [{ action: "left_click", ...at(1, 1), windowRef: "window:1:1" }, "COMPUTER_UNSUPPORTED_ACTION: "],
  [{ action: "left_click_drag", ...at(1, 1), fromX: 1, fromY: -2 }, "outside"],
  [{ action: "left_mouse_up" }, "left button is not held by computer control"],
  [{ action: "left_mouse_down", screenIndex: 1 }, "another display"],
  [{ action: "scroll", scrollDirection: "in" }, "scrollDirection: "],
  [{ action: "type", text: "" }, "text: "],
  [{ action: "type", text: "ab\u001b" }, "offset 2"],
  [{ action: "type", text: "a", screenIndex: 7 }, "invalid screen index 7"],
  [{ action: "key", keys: "ctrl+hyper" }, 'unknown key "hyper"'],
  [{ action: "key", keys: "Down Down" }, "named twice"],
])("%j is refused with no event", async (params, problem) => {
  const { act, events } = recordingDesktop();
  const failure = await failureOf(act(params));
  expect(failure).toStartWith("INVALID_REQUEST ");
  expect(failure).toContain(problem);
  expect(events).toEqual([]);
});

test("a frame goes stale when its display moves", async () => {
  const { act, world } = recordingDesktop();
  world.displays[0] = { id: 1, bounds: { x: 10, y: 0, width: 2000, height: 1000 }, scale: 2 };
  expect(await failureOf(act({ action: "left_click", ...at(1, 1) }))).toContain("stale");
});

test.each([
  [{ permissions: { accessibility: false } }, "computer.act", "ACCESSIBILITY_REQUIRED: accessibility"],
  [{ permissions: { screenRecording: false } }, "screen.snapshot", "PERMISSION_MISSING: screenRecording"],
  [{ settings: { "computer.enabled": false } }, "computer.act", "COMPUTER_DISABLED: "],
  [{ lock: "locked" }, "computer.act", "COMPUTER_DESKTOP_LOCKED: "],
  [{ lock: "locked" }, "screen.snapshot", "COMPUTER_DESKTOP_LOCKED: "],
])("with %j, %s says why it cannot work", async (state, command, prefix) => {
  const { invoke, world, events } = recordingDesktop();
  Object.assign(world, state);
  expect(await failureOf(invoke(command, { action: "key", keys: "a" }))).toStartWith(`UNAVAILABLE ${prefix}`);
  expect(events).toEqual([]);
});

test("a key does its action once for each Gateway, until 256 newer keys have come", async () => {
  const { act, events } = recordingDesktop();
  const typeA = (extra = {}) => act({ action: "type", text: "a" }, { idempotencyKey: "k", ...extra });
  await Promise.all([typeA(), typeA()]);
  expect(await typeA()).toEqual({ ok: true });
  expect(await failureOf(act({ action: "type", text: "b" }, { idempotencyKey: "k" }))).toContain("other params");
  expect(events).toEqual(["text a"]);
  await typeA({ endpoint: { url: "ws://two" } });
  expect(events).toHaveLength(2);
  for (let key = 0; key < 255; key++) await act({ action: "get_cursor_position" }, { idempotencyKey: `${key}` });
  await typeA();
  expect(events).toHaveLength(3);
});
