// libxcb rather than Xlib, which exits the process on an X error or a lost server.
import { dlopen, type Pointer, ptr, read, toArrayBuffer } from "bun:ffi";
import { LIBRARY } from "./libc.ts";

const XCB_REQUEST_CHECKED = 1;
const XCB_REQUEST_RAW = 2;
const PACKET_BYTES = 32;

// Importing this module throws where libxcb is not installed.
const xcb = dlopen("libxcb.so.1", {
  xcb_connect: { args: ["ptr", "ptr"], returns: "ptr" },
  xcb_connection_has_error: { args: ["ptr"], returns: "i32" },
  xcb_disconnect: { args: ["ptr"] },
  xcb_flush: { args: ["ptr"], returns: "i32" },
  xcb_generate_id: { args: ["ptr"], returns: "u32" },
  xcb_get_file_descriptor: { args: ["ptr"], returns: "i32" },
  xcb_get_setup: { args: ["ptr"], returns: "ptr" },
  xcb_poll_for_event: { args: ["ptr"], returns: "ptr" },
  xcb_poll_for_reply64: { args: ["ptr", "u64", "ptr", "ptr"], returns: "i32" },
  xcb_send_request64: { args: ["ptr", "i32", "ptr", "ptr"], returns: "u64" },
}).symbols;
const { free } = dlopen(LIBRARY, { free: { args: ["ptr"] } }).symbols;

export type Outcome<T> = { value: T } | { errorCode: number };

function view(address: Pointer, length: number): Buffer {
  return Buffer.from(toArrayBuffer(address, 0, length));
}

/** One connection to an X server. Only the constructor waits for the server. */
export class Xcb {
  readonly screenNumber: number;
  #handle: Pointer | null;

  constructor(display: string) {
    const screen = new Int32Array(1);
    this.#handle = xcb.xcb_connect(Buffer.from(`${display}\0`), screen) as Pointer;
    this.screenNumber = screen[0] ?? 0;
  }

  /** Once false, nothing but `close` may be called. */
  get isOpen(): boolean {
    return this.#handle !== null && xcb.xcb_connection_has_error(this.#handle) === 0;
  }

  get socket(): number {
    return xcb.xcb_get_file_descriptor(this.#handle);
  }

  /** For a window or another resource of ours. */
  newId(): number {
    return xcb.xcb_generate_id(this.#handle);
  }

  /** The server's description of itself. */
  setup(): Buffer {
    const address = xcb.xcb_get_setup(this.#handle) as Pointer;
    return Buffer.from(view(address, 8 + 4 * read.u16(address, 6)));
  }

  /** Sends an encoded request and returns its sequence number, which must be polled until it has an outcome. */
  send(request: Buffer, hasReply: boolean): bigint {
    // xcb uses the two iovecs before the one that it is given.
    const vectors = new BigUint64Array([0n, 0n, 0n, 0n, BigInt(ptr(request)), BigInt(request.length)]);
    // xcb_protocol_request_t: the count of iovecs, no extension, then the bytes `opcode` and `isvoid`.
    const description = new BigUint64Array([1n, 0n, hasReply ? 0n : 0x100n]);
    const flags = XCB_REQUEST_CHECKED | XCB_REQUEST_RAW;
    const sequence = xcb.xcb_send_request64(this.#handle, flags, vectors.subarray(4), description);
    xcb.xcb_flush(this.#handle);
    return sequence;
  }

  /** `take` must copy what it keeps: the reply is freed when it returns. */
  poll<T>(sequence: bigint, take: (reply: Buffer) => T): Outcome<T> | undefined {
    const found = new BigUint64Array(2);
    if (!xcb.xcb_poll_for_reply64(this.#handle, sequence, found, found.subarray(1))) return undefined;
    const [reply, error] = [Number(found[0]) as Pointer, Number(found[1]) as Pointer];
    try {
      if (error) return { errorCode: read.u8(error, 1) };
      if (reply) return { value: take(view(reply, PACKET_BYTES + 4 * read.u32(reply, 4))) };
      return this.isOpen ? { value: take(Buffer.alloc(0)) } : undefined;
    } finally {
      free(reply || error || null);
    }
  }

  /** The events that have arrived. Reading them is also what notices a lost server. */
  events(): Buffer[] {
    const events: Buffer[] = [];
    while (this.isOpen) {
      const event = xcb.xcb_poll_for_event(this.#handle) as Pointer | null;
      if (!event) break;
      events.push(Buffer.from(view(event, PACKET_BYTES)));
      free(event);
    }
    return events;
  }

  close(): void {
    if (this.#handle) xcb.xcb_disconnect(this.#handle);
    this.#handle = null;
  }
}
