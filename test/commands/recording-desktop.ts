// A stand-in for the desktop, to see each event and to inject faults. screen-computer.test.ts uses the real one.

import { once } from "node:events";
import type { DeviceContext } from "../../src/commands/command.ts";
import { deviceCommands } from "../../src/commands/devices.ts";
import type { Oversight } from "../../src/commands/effects.ts";
import { frameId } from "../../src/commands/screen/frame.ts";
import { CommandTable } from "../../src/commands/table.ts";
import type { Desktop, Display, InputEvent, LockState, PermissionMap } from "../../src/desktop/desktop.ts";
import { InputQueue } from "../../src/desktop/input-queue.ts";
import type { Connection } from "../../src/gateway/connection.ts";
import { clientOf } from "../../src/node/client.ts";
import { wireErrorOf } from "../../src/node/dispatcher.ts";
import { scratchDir } from "../support/scratch.ts";

function describeEvent(event: InputEvent): string {
  if (event.kind === "text") return `text ${event.grapheme}`;
  const flags = event.modifiers.length > 0 ? ` [${event.modifiers}]` : "";
  if (event.kind === "scroll") return `scroll ${event.vertical},${event.horizontal}${flags}`;
  if (event.kind === "move") return `${event.held ? "drag" : "move"} ${event.to.x},${event.to.y}${flags}`;
  const way = event.down ? "down" : "up";
  if (event.kind === "button") return `${event.button} ${way} ${event.clicks}${flags}`;
  return `${typeof event.key === "string" ? event.key : event.key.character} ${way}${flags}`;
}

type Extra = { signal?: AbortSignal; idempotencyKey?: string; endpoint?: { url: string } };

/** The real table over a desktop. `invoke` fails with the code and the message that a Gateway would get. */
export function deviceTable(context: DeviceContext, connection = {} as Connection, oversight: Oversight = {}) {
  const table = new CommandTable(deviceCommands(context), { ...context, ...oversight, origin: "app-node" });
  const invoke = (name: string, params: object, { endpoint = { url: "ws://one" }, ...extra }: Extra = {}) =>
    table
      .call(table.find(name), params, {
        signal: new AbortController().signal,
        client: clientOf(connection, endpoint),
        ...extra,
      })
      .catch((error) => Promise.reject(Object.assign(new Error(), wireErrorOf(error))));
  return { table, invoke };
}

export function recordingDesktop(idleReleaseMs?: number, moreParts: object = {}, oversight: Oversight = {}) {
  const world = {
    displays: [
      { id: 1, bounds: { x: 0, y: 0, width: 2000, height: 1000 }, scale: 2 },
      { id: 2, bounds: { x: -1000, y: -500, width: 1000, height: 2000 }, scale: 1 },
    ] as Display[],
    cursor: { x: 5, y: 5 },
    lock: "unlocked" as LockState,
    permissions: {} as PermissionMap,
    settings: { "computer.enabled": true },
    /** Runs before an event arrives, and may delay or fail it. */
    before: (_event: string): unknown => undefined,
  };
  const events: string[] = [];
  const lockWatchers = new Set<(state: LockState) => void>();
  const desktop = {
    permissions: { check: async () => world.permissions },
    screen: {
      displays: async () => world.displays,
      async record(_recording, signal: AbortSignal) {
        events.push("recording");
        await once(signal, "abort");
        throw new Error("the recorder was killed");
      },
      lockState: async () => world.lock,
      watchLock(changed: (state: LockState) => void) {
        lockWatchers.add(changed);
        return () => lockWatchers.delete(changed);
      },
    },
    input: {
      cursor: async () => world.cursor,
      async post(event: InputEvent) {
        await world.before(describeEvent(event));
        events.push(describeEvent(event));
      },
    },
    ...moreParts,
  } as unknown as Desktop;
  const inputQueue = new InputQueue(desktop.input, idleReleaseMs);
  const context = {
    desktop,
    inputQueue,
    profile: { hostDir: scratchDir() },
    settings: () => world.settings,
  } as DeviceContext;
  const link = new AbortController();
  const sent: unknown[] = [];
  const listeners: ((event: string) => void)[] = [];
  const connection = {
    signal: link.signal,
    request: async (_method, params) => sent.push(params),
    onEvent: (listener) => listeners.push(listener),
  } as unknown as Connection;
  const { table, invoke } = deviceTable(context, connection, oversight);
  for (const command of table.offered()) command.attach?.(clientOf(connection, { url: "ws://one" }));

  return {
    world,
    events,
    desktop,
    inputQueue,
    invoke,
    act: (params: object, extra?: Extra) => invoke("computer.act", params, extra),
    at(x: number, y: number, screenIndex = 0) {
      const displayFrameId = frameId(world.displays[screenIndex] as Display, 1000);
      return { x, y, screenIndex, refWidth: 1000, displayFrameId };
    },
    /** The params of each request to the Gateway. */
    sent,
    hear(event: string) {
      for (const listener of listeners) listener(event);
    },
    disconnect: () => link.abort(),
    lock() {
      world.lock = "locked";
      for (const changed of lockWatchers) changed("locked");
    },
  };
}

/** "CODE message" of a call that must fail. */
export function failureOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => "succeeded",
    (error) => `${error.code} ${error.message}`,
  );
}
