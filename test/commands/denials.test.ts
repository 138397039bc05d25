// The real table, bridge service and audit store. The desktop is a stand-in, to withhold permissions and lock the screen.
import { afterAll, expect, test } from "bun:test";
import { BridgeService } from "../../src/bridge/service.ts";
import { AuditReader } from "../../src/state/audit/reader.ts";
import { Pause } from "../../src/state/pause.ts";
import { State } from "../../src/state/state.ts";
import { newProduct } from "../support/product.ts";
import { waitFor } from "../support/wait.ts";
import { recordingDesktop } from "./recording-desktop.ts";

const state = new State(newProduct().profile, {});
afterAll(() => state[Symbol.dispose]());

function lastRecord() {
  state.audit.flush();
  return [...new AuditReader(state.database, {}).pages()].flat().at(-1);
}

function machine() {
  const pause = new Pause();
  const oversight = { audit: state.audit, unlessPaused: pause.guard };
  const parts = recordingDesktop(undefined, { notifications: {} }, oversight);
  parts.world.permissions = { accessibility: true, screenRecording: true };
  const bridge = new BridgeService({ ...parts, ...oversight });
  const hotkey = '{"hotkey":{"_0":{"keys":"a","holdDuration":0}}}';
  const calls = {
    type: () => parts.act({ action: "type", text: "a" }),
    "type in the background": () => parts.act({ action: "type", text: "a", deliveryMode: "background" }),
    "type nothing": () => parts.act({ action: "type" }),
    snapshot: () => parts.invoke("screen.snapshot", {}),
    notify: () => parts.invoke("system.notify", { title: "a", body: "b" }),
    bridge: () => bridge.handle(hotkey, new AbortController().signal),
  };
  return { ...parts, pause, calls };
}

const OBSTACLES = {
  nothing() {},
  "no permissions": ({ world }) =>
    Object.assign(world.permissions, { accessibility: false, screenRecording: false, notifications: false }),
  "a switch": ({ world }) => Object.assign(world.settings, { "computer.enabled": false }),
  "a pause": ({ pause }) => pause.set(true),
  "a lock": ({ lock }) => lock(),
  "a prompt": ({ inputQueue }) => inputQueue.close(),
};

test.each([
  ["type", "nothing", "allow", "done"],
  ["bridge", "nothing", "allow", "done"],
  ["type nothing", "nothing", "allow", "INVALID_REQUEST"],
  ["type in the background", "nothing", "deny", "no_window_target"],
  ["type", "no permissions", "deny", "ACCESSIBILITY_REQUIRED"],
  ["snapshot", "no permissions", "deny", "PERMISSION_MISSING"],
  ["notify", "no permissions", "deny", "NOT_AUTHORIZED"],
  ["bridge", "no permissions", "deny", "permissionDenied"],
  ["type", "a switch", "deny", "COMPUTER_DISABLED"],
  ["type", "a pause", "deny", "paused"],
  ["bridge", "a pause", "deny", "paused"],
  ["type", "a lock", "deny", "COMPUTER_DESKTOP_LOCKED"],
  ["snapshot", "a lock", "deny", "COMPUTER_DESKTOP_LOCKED"],
  ["bridge", "a lock", "deny", "COMPUTER_DESKTOP_LOCKED"],
  ["type", "a prompt", "deny", "COMPUTER_REFUSED_action_refused"],
  ["bridge", "a prompt", "deny", "input_closed"],
])("%s, with %s in the way, is recorded as %s: %s", async (call, obstacle, verdict, outcome) => {
  const parts = machine();
  await OBSTACLES[obstacle](parts);
  await parts.calls[call]().catch(() => {});
  expect(lastRecord()).toMatchObject({ verdict, outcome });
  expect(parts.events.length > 0).toBe(outcome === "done");
});

test("a pause ends a recording, as a denial", async () => {
  const { invoke, events, pause } = machine();
  const recording = invoke("screen.record", {}).catch(() => {});
  await waitFor("the recorder", () => events.length);
  pause.set(true);
  await recording;
  expect(lastRecord()).toMatchObject({ command: "screen.record", verdict: "deny", outcome: "paused" });
});
