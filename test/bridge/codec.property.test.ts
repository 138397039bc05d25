// The desktop is a stand-in that does nothing, so that no generated click or key reaches a display.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { decodeCase, encodeCase } from "../../src/bridge/codec.ts";
import { BridgeService } from "../../src/bridge/service.ts";
import { InputQueue } from "../../src/desktop/input-queue.ts";
import { anyValue, damaged, mistyped } from "../support/properties/json.ts";
import { rounds } from "../support/properties/rounds.ts";
import { handshake } from "./wire.ts";

/** A valid request may ask for a long gesture. Cancelling must end it. */
const PATIENCE_MS = 10;

test("a case survives encoding", () => {
  const property = fc.property(fc.string(), anyValue, (name, value) => {
    const payload = JSON.parse(JSON.stringify(value)) ?? undefined;
    expect(decodeCase(encodeCase({ name, payload }))).toEqual({ name, payload });
  });
  for (const round of rounds(500)) fc.assert(property, round);
});

test("any request gets one well-formed reply, and none an internal error", async () => {
  const desktop = {
    permissions: { check: async () => ({ screenRecording: true, accessibility: true }) },
    input: { cursor: async () => ({ x: 0, y: 0 }), post: async () => {} },
    screen: {
      displays: async () => [{ id: 1, bounds: { x: 0, y: 0, width: 100, height: 100 }, scale: 1 }],
      lockState: async () => "unlocked",
      watchLock: () => () => {},
    },
  };
  const service = new BridgeService({ desktop, inputQueue: new InputQueue(desktop.input) });
  const payloads = {
    click: { target: { kind: "coordinates", x: 5, y: 5 }, clickType: "single" },
    type: { text: "a", clearExisting: true, typingDelay: 0 },
    hotkey: { keys: "cmd,a", holdDuration: 0 },
    scroll: { request: { direction: "down", amount: 2, smooth: false, delay: 0 } },
    createSnapshot: {},
    getDetectionResult: { snapshotId: "a" },
    cleanSnapshotsOlderThan: { days: 1 },
  };
  const samples = Object.entries(payloads).map(([name, _0]) => ({ [name]: { _0 } }));
  const replies = new Set();
  const property = fc.asyncProperty(mistyped(damaged([...samples, JSON.parse(handshake(12))])), async (request) => {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const { name, payload } = decodeCase(await service.handle(request, signal));
    replies.add(name === "error" ? payload.code : name);
    if (!signal.aborted) expect(payload?.code).not.toBe("internalError");
  });
  for (const round of rounds(600)) await fc.assert(property, round);
  expect([...replies]).toEqual(expect.arrayContaining(["handshake", "decodingFailed"]));
});
