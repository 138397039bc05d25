import { expect, test } from "bun:test";
import { waitFor } from "../support/wait.ts";
import { failureOf, recordingDesktop } from "./recording-desktop.ts";

type Desk = ReturnType<typeof recordingDesktop>;
const executionId = "one";
const mouseDown = { action: "left_mouse_down", modifiers: "shift", executionId };
const holdA = { action: "hold_key", keys: "a", durationMs: 10_000, executionId };
const typeX = { action: "type", text: "x", executionId };
const RELEASE = ["left up 1 [shift]", "shift up"];

test("a held button drags, keeps its modifiers, and outlasts a refused click and another execution's end", async () => {
  const { act, at, events } = recordingDesktop();
  await act(mouseDown);
  events.length = 0;
  expect(await failureOf(act({ action: "left_click", ...at(1, 1), executionId }))).toContain("already held");
  expect(await failureOf(act({ ...typeX, executionId: "two" }))).toContain("COMPUTER_HOST_BUSY: ");
  expect(await act({ action: "__close_execution", executionId: "two" })).toEqual({ ok: true });
  await act({ action: "mouse_move", ...at(4, 4), modifiers: "shift", executionId });
  await act({ action: "left_mouse_up", executionId });
  expect(events).toEqual(["drag 8,8 [shift]", ...RELEASE]);
  await act({ ...typeX, executionId: "three" });
  expect(events.at(-1)).toBe("text x");
});

test.each<[string, (desk: Desk, call: AbortController) => unknown, string]>([
  ["a close", ({ act }) => act({ action: "__close_execution", executionId }), "COMPUTER_EXECUTION_CLOSED: "],
  ["a cancel", (_desk, call) => call.abort(new Error("cancelled")), "cancelled"],
  ["a disconnect", ({ disconnect }) => disconnect(), "COMPUTER_STALE_OBSERVATION: "],
  ["a lock", ({ lock }) => lock(), "COMPUTER_DESKTOP_LOCKED: "],
  ["a prompt", ({ inputQueue }) => inputQueue.close(), "COMPUTER_REFUSED_action_refused: An approval prompt"],
  ["a stop", ({ inputQueue }) => inputQueue.stop(), "The app is stopping"],
])("%s ends the running action, drops the queued one and releases everything", async (_name, end, reason) => {
  const desk = recordingDesktop();
  const call = new AbortController();
  await desk.act(mouseDown);
  const outcomes = [holdA, typeX].map((params) => failureOf(desk.act(params, { signal: call.signal })));
  await waitFor("the key", () => desk.events.includes("a down [shift]"));
  desk.events.length = 0;
  await end(desk, call);
  for (const outcome of outcomes) expect(await outcome).toContain(reason);
  expect(desk.events).toEqual(["a up [shift]", ...RELEASE]);
});

test("a closed execution takes no more actions", async () => {
  const { act } = recordingDesktop();
  await act({ action: "__close_execution", executionId });
  expect(await failureOf(act(mouseDown))).toContain("COMPUTER_EXECUTION_CLOSED: ");
});

test("a forgotten button is released", async () => {
  const { act, events } = recordingDesktop(5);
  await act(mouseDown);
  await waitFor("the release", () => events.includes("shift up"));
  expect(events.slice(-2)).toEqual(RELEASE);
});

test("actions run one at a time, in order", async () => {
  const { act, events } = recordingDesktop();
  await Promise.all(["abc", "def"].map((text) => act({ action: "type", text, executionId: text })));
  expect(events.map((event) => event.at(-1)).join("")).toBe("abcdef");
});

test("the gate waits for an event on its way, and opens when its last holder lets go", async () => {
  const { act, events, world, inputQueue } = recordingDesktop();
  const [posted, arrives] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  world.before = () => {
    posted.resolve();
    return arrives.promise;
  };
  const typing = failureOf(act({ action: "type", text: "abc" }));
  await posted.promise;
  const seenAtClose = inputQueue.close().then((gate) => ({ gate, seen: [...events] }));
  setImmediate(arrives.resolve);
  const { gate, seen } = await seenAtClose;
  expect(seen).toEqual(["text a"]);
  expect(await typing).toContain("approval prompt");

  const second = await inputQueue.close();
  gate[Symbol.dispose]();
  gate[Symbol.dispose]();
  expect(await failureOf(act(typeX))).toContain("approval prompt");
  second[Symbol.dispose]();
  await act(typeX);
  expect(events).toEqual(["text a", "text x"]);
});

test("a key that will not come up keeps the gate from closing, and is released before the next action", async () => {
  const { act, events, world, inputQueue } = recordingDesktop();
  world.before = (event) => event.startsWith("a up") && Promise.reject(new Error("no display"));
  expect(await failureOf(act({ action: "key", keys: "ctrl+a" }))).toContain("no display");
  expect(events.at(-1)).toBe("control up");
  expect(await failureOf(inputQueue.close())).toContain("no display");
  world.before = () => {};
  await act(typeX);
  expect(events.slice(-2)).toEqual(["a up", "text x"]);
});
