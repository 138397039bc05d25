import { setImmediate as nextTurn } from "node:timers/promises";
import { Failure } from "../../../base/failure.ts";
import type { Xcb } from "../../../ffi/x11.ts";
import type { Point } from "../../desktop.ts";

export const ANSWER_TIMEOUT_MS = 5000;
/** Most answers come within this, which is less than a timer can wait. */
const QUICK_ANSWER_MS = 1;

const INTERN_ATOM = 16;
const GET_ATOM_NAME = 17;
const GET_INPUT_FOCUS = 43;
const QUERY_EXTENSION = 98;
const PACKET_BYTES = 32;
export const GENERIC_EVENT = 35;
const FAKE_INPUT = 2;
const EVENT_TYPES = { keyDown: 2, keyUp: 3, buttonDown: 4, buttonUp: 5, move: 6 };

/** A request's body is a run of 32-bit words. */
type Word = number;

/** Two 16-bit fields in one word. */
export function pair(first: number, second: number): Word {
  return (first & 0xffff) | (second << 16);
}

/** Up to four 8-bit fields in one word. */
export function bytes(...fields: number[]): Word {
  return fields.reduce((word, field, index) => word | (field << (8 * index)), 0);
}

export function wordsOf(data: Buffer): Word[] {
  return Array.from({ length: data.length >> 2 }, (_, index) => data.readUInt32LE(4 * index));
}

function encode(opcode: number, detail: number, body: Word[]): Buffer {
  return Buffer.from(new Uint32Array([pair(bytes(opcode, detail), body.length + 1), ...body]).buffer);
}

export function encodeText(text: string): Word[] {
  return wordsOf(Buffer.from(`${text}\0\0\0`, "latin1"));
}

export function encodeName(name: string): Word[] {
  return [name.length, ...encodeText(name)];
}

export function unresponsive(): Failure {
  return new Failure("display_unresponsive", "The X server does not answer. Try again once the desktop responds.");
}

/** Requests and replies of the X protocol, awaited without blocking. An X error is the Failure "x_error". */
export class Connection {
  readonly root: number;
  readonly keycodes: { first: number; count: number };
  readonly listeners = new Set<(event: Buffer) => void>();
  readonly #xcb: Xcb;
  readonly #atoms = new Map<string, number>();
  readonly #extensions = new Map<string, number>();

  constructor(xcb: Xcb) {
    this.#xcb = xcb;
    const setup = xcb.setup();
    this.keycodes = { first: setup.readUInt8(34), count: setup.readUInt8(35) - setup.readUInt8(34) + 1 };
    let offset = 40 + 4 * Math.ceil(setup.readUInt16LE(24) / 4) + 8 * setup.readUInt8(29);
    for (let screen = 0; screen < xcb.screenNumber; screen++) {
      const depths = setup.readUInt8(offset + 39);
      offset += 40;
      for (let depth = 0; depth < depths; depth++) offset += 8 + 24 * setup.readUInt16LE(offset + 2);
    }
    this.root = setup.readUInt32LE(offset);
  }

  /** Hands the events that have arrived to the listeners. Tells whether the server is still there. */
  dispatch(): boolean {
    for (const event of this.#xcb.events()) for (const listener of this.listeners) listener(event);
    return this.#xcb.isOpen;
  }

  /**
   * Sleeps on the socket and hands over each event, until the signal aborts or the server goes. It reads past xcb, so the
   * connection takes no request from here on.
   */
  async listen(take: (event: Buffer) => void, signal: AbortSignal): Promise<void> {
    for (const event of this.#xcb.events()) take(event);
    this.#checkOpen();
    let unread = Buffer.alloc(0);
    const write = (chunk: Uint8Array): void => {
      unread = Buffer.concat([unread, chunk]);
      while (unread.length >= PACKET_BYTES) {
        const length = PACKET_BYTES + (unread.readUInt8(0) === GENERIC_EVENT ? 4 * unread.readUInt32LE(4) : 0);
        if (unread.length < length) return;
        take(unread.subarray(0, length));
        unread = unread.subarray(length);
      }
    };
    const reading = Bun.file(this.#xcb.socket).stream().pipeTo(new WritableStream({ write }), { signal });
    await reading.catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)));
  }

  newId(): number {
    this.#checkOpen();
    return this.#xcb.newId();
  }

  /** `detail` is the request's second byte: for an extension, its minor opcode. */
  ask(opcode: number, detail: number, body: Word[] = []): Promise<Buffer> {
    return this.read(opcode, detail, body, (reply) => Buffer.from(reply));
  }

  /** Like `ask`, without the copy: the reply is valid only during `take`. */
  async read<T>(opcode: number, detail: number, body: Word[], take: (reply: Buffer) => T): Promise<T> {
    return this.#outcome(this.#send(encode(opcode, detail, body), true), take);
  }

  /** A request without a reply. Resolves once the server has carried it out. */
  async tell(opcode: number, detail: number, body: Word[]): Promise<void> {
    const sequence = this.#send(encode(opcode, detail, body), false);
    // Only the reply to a later request shows that no error is coming.
    await this.ask(GET_INPUT_FOCUS, 0);
    await this.#outcome(sequence, () => {});
  }

  async atom(name: string): Promise<number> {
    const atom = this.#atoms.get(name) ?? (await this.ask(INTERN_ATOM, 0, encodeName(name))).readUInt32LE(8);
    this.#atoms.set(name, atom);
    return atom;
  }

  async atomName(atom: number): Promise<string> {
    const reply = await this.ask(GET_ATOM_NAME, 0, [atom]);
    return reply.toString("latin1", 32, 32 + reply.readUInt16LE(8));
  }

  /** The extension's opcode, or 0 if the server lacks it. */
  async extension(name: string): Promise<number> {
    const opcode = this.#extensions.get(name) ?? (await this.ask(QUERY_EXTENSION, 0, encodeName(name))).readUInt8(9);
    this.#extensions.set(name, opcode);
    return opcode;
  }

  close(): void {
    this.#xcb.close();
  }

  #send(request: Buffer, hasReply: boolean): bigint {
    this.#checkOpen();
    return this.#xcb.send(request, hasReply);
  }

  async #outcome<T>(sequence: bigint, take: (reply: Buffer) => T): Promise<T> {
    const start = performance.now();
    for (;;) {
      this.#checkOpen();
      const outcome = this.#xcb.poll(sequence, take);
      if (outcome && "value" in outcome) return outcome.value;
      if (outcome) throw new Failure("x_error", `The X server refused a request with error ${outcome.errorCode}.`);
      const waitedMs = performance.now() - start;
      if (waitedMs > ANSWER_TIMEOUT_MS) {
        this.close();
        throw unresponsive();
      }
      await (waitedMs < QUICK_ANSWER_MS ? nextTurn() : Bun.sleep(waitedMs / 8 + 1));
    }
  }

  #checkOpen(): void {
    if (!this.#xcb.isOpen) throw new Failure("display_lost", "The connection to the X server was lost. Try again.");
  }
}

/** Posts one synthetic event through XTEST. `detail` is the keycode or the button. */
export async function fake(x: Connection, type: keyof typeof EVENT_TYPES, detail: number, to?: Point): Promise<void> {
  const position = to ? pair(Math.round(to.x), Math.round(to.y)) : 0;
  const body = [EVENT_TYPES[type] | (detail << 8), 0, x.root, 0, 0, position, 0, 0];
  await x.tell(await x.extension("XTEST"), FAKE_INPUT, body);
}
