import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { checkJson } from "../base/schema.ts";
import { unlessAborted } from "../process/timer.ts";
import { unreachable } from "./dial/advice.ts";
import { callListener, GatewayError, wasNotDispatched } from "./errors.ts";
import { watchHeartbeat } from "./heartbeat.ts";
import { frameSchema, type Hello } from "./protocol.ts";
import type { Endpoint } from "./socket.ts";

const REQUEST_TIMEOUT_MS = 30_000;
const RESEND_DELAYS_MS = [10, 50, 200, 500, 1000, 2000];
/** The Gateway's limit until its hello names a larger one. */
const HANDSHAKE_FRAME_BYTES = 64 * 1024;

export interface RequestOptions {
  signal?: AbortSignal;
  /** 0 waits for as long as the connection lasts. */
  timeoutMs?: number;
}

export type EventListener = (event: string, payload: unknown) => void;

interface Waiting {
  method: string;
  resolve(payload: unknown): void;
  reject(error: unknown): void;
}

/** Requests, responses and events on one WebSocket. */
export class Channel {
  private readonly ending = new AbortController();
  private readonly waiting = new Map<string, Waiting>();
  private readonly listeners = new Set<EventListener>();
  private maxFrameBytes = HANDSHAKE_FRAME_BYTES;
  private beat: (() => void) | undefined;
  /** Events that arrived right after the hello, kept until the caller has added its listeners. */
  private held: [string, unknown][] | undefined;
  private lastId = 0;

  /** Aborted when the connection ends, with the Failure that says why. `closed` resolves with the same one. */
  readonly signal = this.ending.signal;
  readonly closed = new Promise<Failure>((resolve) => {
    this.signal.addEventListener("abort", () => resolve(this.signal.reason));
  });

  constructor(
    private readonly socket: WebSocket,
    endpoint: Endpoint,
    private readonly withoutSecrets: (text: string) => string,
  ) {
    let opened = false;
    socket.onopen = () => {
      opened = true;
    };
    socket.onmessage = ({ data }) => this.receive(String(data));
    socket.onerror = (event) => {
      if (opened) return;
      // Only this event has the cause. It follows the address, whose query may hold a secret.
      const cause = "message" in event ? String(event.message).split("' failed: ")[1] : undefined;
      this.fail(unreachable(endpoint, withoutSecrets(cause ?? "failed to connect")));
    };
    socket.onclose = ({ code, reason }) => {
      const cause = withoutSecrets(`${code} ${reason}`.trim());
      const lost = new Failure("gateway_closed", `The connection to the Gateway closed (${cause}).`);
      this.fail(opened ? lost : unreachable(endpoint, cause));
    };
  }

  /** Resolves with the payload. A refusal is a GatewayError. */
  async request(method: string, params: unknown = {}, options: RequestOptions = {}): Promise<unknown> {
    for (const delayMs of RESEND_DELAYS_MS) {
      try {
        return await this.exchange(method, params, options);
      } catch (error) {
        if (!wasNotDispatched(error)) throw error;
      }
      await sleep(delayMs, undefined, { signal: this.signal }).catch(() => {});
    }
    return this.exchange(method, params, options);
  }

  private async exchange(method: string, params: unknown, options: RequestOptions): Promise<unknown> {
    const { signal, timeoutMs = REQUEST_TIMEOUT_MS } = options;
    this.signal.throwIfAborted();
    signal?.throwIfAborted();
    const id = String(++this.lastId);
    const frame = JSON.stringify({ type: "req", id, method, params });
    const bytes = Buffer.byteLength(frame);
    // The Gateway would drop the connection, and every other call with it.
    if (bytes > this.maxFrameBytes) {
      throw new Failure("frame_too_large", `${method} is ${bytes} bytes; the Gateway takes ${this.maxFrameBytes}.`);
    }
    const { promise, resolve, reject } = Promise.withResolvers<unknown>();
    const giveUp = (): void =>
      reject(new Failure("gateway_timeout", `The Gateway did not answer ${method} within ${timeoutMs} ms.`));
    const timer = timeoutMs > 0 ? setTimeout(giveUp, timeoutMs) : undefined;
    this.waiting.set(id, { method, resolve, reject });
    try {
      this.socket.send(frame);
      return await (signal ? unlessAborted(promise, signal) : promise);
    } finally {
      clearTimeout(timer);
      this.waiting.delete(id);
    }
  }

  /** A listener added as soon as the connection is handed over misses nothing. Returns the function that removes it. */
  onEvent(listener: EventListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  holdEvents(): void {
    this.held = [];
  }

  /** Applies the hello's limits, and lets events through once the caller has had its turn to listen. */
  establish({ maxPayload, tickIntervalMs }: Hello["policy"]): void {
    if (this.signal.aborted) return;
    this.maxFrameBytes = maxPayload;
    this.beat = watchHeartbeat(tickIntervalMs, this.signal, () =>
      this.fail(new Failure("gateway_silent", "The Gateway missed two heartbeats, so the connection was given up.")),
    );
    setImmediate(() => {
      const held = this.held ?? [];
      this.held = undefined;
      for (const [event, payload] of held) this.emit(event, payload);
    });
  }

  close(): void {
    if (this.end(new Failure("gateway_closed", "The connection to the Gateway was closed from this side.")))
      this.socket.close(1000);
  }

  /** Drops the socket without a close handshake, which a dead peer would never answer. */
  fail(reason: unknown): void {
    if (this.end(reason)) this.socket.terminate();
  }

  private end(reason: unknown): boolean {
    if (this.signal.aborted) return false;
    this.ending.abort(reason);
    for (const { reject } of this.waiting.values()) reject(reason);
    return true;
  }

  private receive(text: string): void {
    this.beat?.();
    const checked = checkJson(frameSchema, text);
    if (!checked.ok) {
      log.warn(`Ignored a frame from the Gateway: ${checked.problem}`);
      return;
    }
    const frame = checked.value;
    if (frame.type === "event") {
      this.emit(frame.event, frame.payload);
      return;
    }
    const call = this.waiting.get(frame.id);
    if (frame.ok) call?.resolve(frame.payload);
    else
      call?.reject(
        new GatewayError(call.method, { ...frame.error, message: this.withoutSecrets(frame.error.message) }),
      );
  }

  private emit(event: string, payload: unknown): void {
    if (this.signal.aborted) return;
    if (this.held) {
      this.held.push([event, payload]);
      return;
    }
    for (const listener of this.listeners)
      callListener(`handle the Gateway's ${event}`, () => listener(event, payload));
  }
}
