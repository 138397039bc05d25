import { expect, test } from "bun:test";
import { waitFor } from "../support/wait.ts";
import { failureOf, recordingDesktop } from "./recording-desktop.ts";

test("a lock ends the running recording, and not one that starts after the unlock", async () => {
  const { invoke, events, lock, world } = recordingDesktop();
  const first = failureOf(invoke("screen.record", {}));
  await waitFor("the recorder", () => events.length === 1);
  lock();
  expect(await first).toStartWith("UNAVAILABLE COMPUTER_DESKTOP_LOCKED: ");

  world.lock = "unlocked";
  const call = new AbortController();
  const second = failureOf(invoke("screen.record", {}, { signal: call.signal }));
  await waitFor("the recorder", () => events.length === 2);
  call.abort(new Error("cancelled"));
  expect(await second).toContain("cancelled");
});

test("the lock state is sent again once the pairing is resolved", async () => {
  const { sent, hear } = recordingDesktop();
  await waitFor("the first report", () => sent.length > 0);
  hear("tick");
  hear("node.pair.resolved");
  const report = { event: "node.desktop.availability", payloadJSON: '{"state":"unlocked"}' };
  expect(sent).toEqual([report, report]);
});
