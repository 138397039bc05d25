// Windows and their properties, as the window manager's conventions (ICCCM and EWMH) describe them.
import { codeOf } from "../../../base/failure.ts";
import type { Rect } from "../../desktop.ts";
import { bytes, type Connection, wordsOf } from "./connection.ts";

const CHANGE_WINDOW_ATTRIBUTES = 2;
const GET_WINDOW_ATTRIBUTES = 3;
const GET_GEOMETRY = 14;
const GET_PROPERTY = 20;
const SEND_EVENT = 25;
const TRANSLATE_COORDINATES = 40;
const CLIENT_MESSAGE = 33;
const EVENT_MASK_ATTRIBUTE = 1 << 11;
const SUBSTRUCTURE_NOTIFY = 1 << 19;
const SUBSTRUCTURE_REDIRECT = 1 << 20;
const VIEWABLE = 2;
const MAX_PROPERTY_WORDS = 16_384;

const PING_TIMEOUT_MS = 10_000;
const PING_CHECK_MS = 2;
/** The time given to a program that cannot be asked whether it has caught up. */
const UNPINGABLE_WAIT_MS = 300;

let lastPing = 0;

/** Any window may close between two requests. */
export function unlessGone(error: unknown): undefined {
  if (codeOf(error) !== "x_error") throw error;
}

/** Empty when the window does not have it. */
export async function property(x: Connection, window: number, name: string): Promise<Buffer> {
  const reply = await x.ask(GET_PROPERTY, 0, [window, await x.atom(name), 0, 0, MAX_PROPERTY_WORDS]);
  return reply.subarray(32, 32 + (reply.readUInt32LE(16) * reply.readUInt8(1)) / 8);
}

export async function listProperty(x: Connection, window: number, name: string): Promise<number[]> {
  return wordsOf(await property(x, window, name));
}

export async function hasAtom(x: Connection, window: number, list: string, atom: string): Promise<boolean> {
  return (await listProperty(x, window, list)).includes(await x.atom(atom));
}

/** 0 when there is none. */
export async function activeWindow(x: Connection): Promise<number> {
  return (await listProperty(x, x.root, "_NET_ACTIVE_WINDOW"))[0] ?? 0;
}

/** On the screen, without the window manager's frame. */
export async function boundsOf(x: Connection, window: number): Promise<Rect> {
  const [size, origin] = await Promise.all([
    x.ask(GET_GEOMETRY, 0, [window]),
    x.ask(TRANSLATE_COORDINATES, 0, [window, x.root, 0]),
  ]);
  const [width, height] = [size.readUInt16LE(16), size.readUInt16LE(18)];
  return { x: origin.readInt16LE(12), y: origin.readInt16LE(14), width, height };
}

export async function isViewable(x: Connection, window: number): Promise<boolean> {
  return (await x.ask(GET_WINDOW_ATTRIBUTES, 0, [window])).readUInt8(26) === VIEWABLE;
}

export async function tellManager(x: Connection, window: number, type: string, data: number[]): Promise<void> {
  const event = await clientMessage(x, window, type, data);
  await x.tell(SEND_EVENT, 0, [x.root, SUBSTRUCTURE_NOTIFY | SUBSTRUCTURE_REDIRECT, ...event]);
}

/** Waits until the window's program has read the events sent so far. False if it hangs. One call at a time. */
export async function catchesUp(x: Connection, window: number): Promise<boolean> {
  const answersPings = () => hasAtom(x, window, "WM_PROTOCOLS", "_NET_WM_PING").catch(unlessGone);
  if (!(await answersPings())) return Bun.sleep(UNPINGABLE_WAIT_MS).then(() => true);
  const [ping, stamp] = [await x.atom("_NET_WM_PING"), ++lastPing];
  let answered = false;
  const listener = (event: Buffer): void => {
    const isMessage = (event.readUInt8(0) & 0x7f) === CLIENT_MESSAGE;
    answered ||= isMessage && event.readUInt32LE(12) === ping && event.readUInt32LE(16) === stamp;
  };
  const listenToRoot = (mask: number) => x.tell(CHANGE_WINDOW_ATTRIBUTES, 0, [x.root, EVENT_MASK_ATTRIBUTE, mask]);
  await listenToRoot(SUBSTRUCTURE_NOTIFY);
  x.listeners.add(listener);
  try {
    const event = await clientMessage(x, window, "WM_PROTOCOLS", [ping, stamp, window]);
    await x.tell(SEND_EVENT, 0, [window, 0, ...event]).catch(unlessGone);
    const deadline = performance.now() + PING_TIMEOUT_MS;
    while (x.dispatch() && !answered && (await answersPings())) {
      if (performance.now() > deadline) return false;
      await Bun.sleep(PING_CHECK_MS);
    }
    return true;
  } finally {
    x.listeners.delete(listener);
    await listenToRoot(0);
  }
}

async function clientMessage(x: Connection, window: number, type: string, data: number[]): Promise<number[]> {
  return [bytes(CLIENT_MESSAGE, 32), window, await x.atom(type), ...[...data, 0, 0, 0, 0, 0].slice(0, 5)];
}
