// The real host on a real socket, in this process. The desktop is a stand-in, to inject what X11 cannot be made to do.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { AppBridge } from "../../src/app/bridge.ts";
import { hostBridge } from "../../src/bridge/host.ts";
import { bridgeSocketPath } from "../../src/bridge/protocol.ts";
import { SNAPSHOT_LIMITS, SnapshotStore } from "../../src/bridge/snapshots.ts";
import type { Desktop, InputEvent, LockState, PermissionMap } from "../../src/desktop/desktop.ts";
import { InputQueue } from "../../src/desktop/input-queue.ts";
import { Pause } from "../../src/state/pause.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { State } from "../../src/state/state.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { ask, enableBridge, failed, handshake, OK, STATUS, send } from "./wire.ts";

const CAPTURE = '{"captureScreen":{"_0":{"visualizerMode":{"none":{}},"scale":{"native":{}}}}}';
const CLICK = '{"click":{"_0":{"target":{"kind":"coordinates","x":5,"y":5},"clickType":"single"}}}';

function standIn() {
  const world = {
    granted: Promise.resolve<PermissionMap>({ screenRecording: true, accessibility: true }),
    lock: "unlocked" as LockState,
    onLock: (_state: LockState) => {},
    events: [] as InputEvent[],
    captures: 0,
    picture: Promise.withResolvers<Uint8Array>(),
  };
  const desktop: Desktop = {
    permissions: {
      check: () => world.granted,
      request: () => Promise.reject(new Error("prompted")),
      watch: () => () => {},
    },
    input: { cursor: async () => ({ x: 0, y: 0 }), post: async (event) => void world.events.push(event) },
    screen: {
      displays: async () => [{ id: 1, bounds: { x: 0, y: 0, width: 100, height: 100 }, scale: 1 }],
      capture() {
        world.captures++;
        return world.picture.promise;
      },
      lockState: async () => world.lock,
      watchLock(changed) {
        world.onLock = changed;
        return () => {};
      },
    },
    close: async () => {},
  };
  return { world, desktop, inputQueue: new InputQueue(desktop.input) };
}

async function host(path = join(scratchDir(), "b.sock"), transferMs?: number) {
  const parts = standIn();
  const { stop } = await hostBridge({ ...parts, path, transferMs, admit: () => undefined });
  return { ...parts, path, stop, [Symbol.asyncDispose]: stop };
}

test("a client that stalls is closed without a reply", async () => {
  await using bridge = await host(undefined, 100);
  expect(await send(bridge.path, '{"permissionsSt', false)).toBe("");
});

test("a missing permission is named, and what the desktop lacks is not listed", async () => {
  await using bridge = await host();
  bridge.world.granted = Promise.resolve({ screenRecording: true });
  expect(await ask(bridge.path, CLICK)).toMatchObject(failed("permissionDenied", { permission: "accessibility" }));
  const { supportedOperations, enabledOperations } = (await ask(bridge.path, handshake(12))).handshake._0;
  expect(supportedOperations).toContain("click");
  expect(enabledOperations).not.toContain("click");
  expect(supportedOperations).not.toContain("listWindows");
  expect(await ask(bridge.path, '{"listApplications":{}}')).toMatchObject(failed("operationNotSupported"));
  expect(bridge.world.events).toEqual([]);
});

test("during stalled captures the status answers, and says busy rather than denied", async () => {
  await using bridge = await host();
  const stalled = [1, 2, 3, 4].map(() => ask(bridge.path, CAPTURE));
  await waitFor("four captures", () => bridge.world.captures === 4);
  expect((await ask(bridge.path, STATUS)).permissionsStatus._0.screenRecording).toBe(true);
  expect(await ask(bridge.path, CAPTURE)).toMatchObject(failed("serverBusy"));
  bridge.world.granted = new Promise(() => {});
  expect(await ask(bridge.path, STATUS)).toMatchObject(failed("serverBusy"));
  bridge.world.picture.reject(new Error("The capture broke."));
  for (const reply of await Promise.all(stalled)) expect(reply).toMatchObject(failed("internalError"));
});

test("a display with two pixels for each point is captured at either scale", async () => {
  await using bridge = await host();
  const pixel = Buffer.concat([
    Buffer.from("424d3a0000000000000036000000280000000100000001000000010018", "hex"),
    Buffer.alloc(29),
  ]);
  bridge.world.picture.resolve(await new Bun.Image(pixel).resize(200, 200).png().bytes());
  for (const [scale, side] of Object.entries({ native: 200, logical1x: 100 })) {
    const { imageData, metadata } = (await ask(bridge.path, CAPTURE.replace("native", scale))).capture._0;
    expect([Buffer.from(imageData, "base64").readUInt32BE(16), ...metadata.size]).toEqual([side, side, side]);
  }
});

test("no input passes a prompt or a locked screen, and locking releases a held key", async () => {
  await using bridge = await host();
  const { path, world } = bridge;
  {
    using _prompt = await bridge.inputQueue.close();
    expect(await ask(path, CLICK)).toMatchObject(failed("serverBusy", { message: expect.stringContaining("prompt") }));
  }
  world.lock = "locked";
  expect(await ask(path, CLICK)).toMatchObject(failed("serverBusy", { message: expect.stringContaining("locked") }));
  expect(world.events).toEqual([]);
  world.lock = "unlocked";
  const held = ask(path, '{"hotkey":{"_0":{"keys":"shift","holdDuration":60000}}}');
  await waitFor("the key", () => world.events.length);
  world.onLock("locked");
  expect(await held).toMatchObject(failed("serverBusy"));
  expect(world.events).toMatchObject([{ down: true }, { down: false }]);
  expect(await ask(path, CLICK)).toEqual(OK);
});

test("the lease records the socket, keeps a second host out, and is cleared at the end", async () => {
  await using bridge = await host();
  const { dev, ino, mode } = statSync(bridge.path);
  expect(mode & 0o777).toBe(0o600);
  await expect(host(bridge.path)).rejects.toMatchObject({ code: "lease_held" });
  expect(readFileSync(`${bridge.path}.lock`, "utf8")).toBe(`peekaboo-bridge-lease-v1 ${dev} ${ino}\n`);
  await bridge.stop();
  expect([existsSync(bridge.path), readFileSync(`${bridge.path}.lock`, "utf8")]).toEqual([false, ""]);
});

test("the socket of a host that takes no lease is left alone", async () => {
  const path = join(scratchDir(), "b.sock");
  using _older = Bun.listen({ unix: path, socket: { data: (socket) => void socket.end("older") } });
  await expect(host(path)).rejects.toMatchObject({ code: "path_taken" });
  expect(await send(path, STATUS, false)).toBe("older");
});

test("a pause takes the bridge down, and resuming brings it back", async () => {
  using state = new State(resolveProfile(undefined, { HOME: scratchDir() }), {});
  enableBridge(state);
  const path = join(state.profile.home, "b.sock");
  await state.settings.set("bridge.socket", "~/b.sock");
  const [{ desktop, inputQueue }, pause] = [standIn(), new Pause()];
  const bridge = new AppBridge(state, desktop, inputQueue, pause);
  await bridge.start();
  expect(existsSync(path)).toBe(true);
  pause.set(true);
  await waitFor("the socket to go", () => !existsSync(path));
  pause.set(false);
  await waitFor("the socket", () => existsSync(path));
  await bridge.stop();
});

test("on macOS each profile has a socket that is not a well-known one", () => {
  expect(bridgeSocketPath(resolveProfile("work", { HOME: "/Users/a" }), { "bridge.socket": null }, "darwin")).toBe(
    "/Users/a/Library/Application Support/OpenClaw/host-work.sock",
  );
});

test("snapshots are bounded in number, bytes and age", async () => {
  const store = new SnapshotStore({ ...SNAPSHOT_LIMITS, maxBytes: 10 });
  const ids = Array.from({ length: 51 }, () => store.create().id);
  expect(store.list().map(({ id }) => id)).toEqual(ids.slice(1).reverse());
  for (const id of ["a", "b"]) store.store(id, { detection: "123456" });
  expect(() => store.store("b", { detection: "12345678901" })).toThrow("at most 10 bytes");
  expect(store.list()).toMatchObject([{ id: "b", detection: "123456" }]);
  const brief = new SnapshotStore({ ...SNAPSHOT_LIMITS, lifetimeMs: 5 });
  brief.create();
  await waitFor("the expiry", () => brief.list().length === 0);
});
