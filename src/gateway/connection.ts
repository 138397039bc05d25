import type * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { check } from "../base/schema.ts";
import { Channel } from "./channel.ts";
import { secretRemover } from "./errors.ts";
import type { Device } from "./identity.ts";
import {
  type Auth,
  type ConnectParams,
  challengeSchema,
  type Hello,
  helloSchema,
  PROTOCOL_VERSION,
} from "./protocol.ts";
import { type Endpoint, prepareSocket } from "./socket.ts";
import { redactUrl } from "./url.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;

export interface ConnectOptions {
  endpoint: Endpoint;
  params: ConnectParams;
  auth?: Auth;
  /** Only the "cli" and "gateway-client" operators on loopback may do without. */
  device?: Device;
  /** Ends the attempt, or later the connection. */
  signal?: AbortSignal;
  handshakeTimeoutMs?: number;
}

export type Connection = { readonly hello: Hello } & Pick<
  Channel,
  "signal" | "closed" | "request" | "onEvent" | "close"
>;

/** One attempt. See `GatewayLink` for a connection that comes back by itself. */
export async function connectGateway(options: ConnectOptions): Promise<Connection> {
  const { endpoint, auth = {}, signal, handshakeTimeoutMs = HANDSHAKE_TIMEOUT_MS } = options;
  const deadline = new AbortController();
  const timer = setTimeout(() => {
    const message = `${redactUrl(endpoint.url)} did not finish the handshake within ${handshakeTimeoutMs} ms. Check that it is a Gateway.`;
    deadline.abort(new Failure("gateway_timeout", message));
  }, handshakeTimeoutMs);
  let channel: Channel | undefined;
  try {
    const dial = await prepareSocket(endpoint, signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal);
    signal?.throwIfAborted();
    const opened = new Channel(dial(), endpoint, secretRemover(auth, endpoint.headers));
    channel = opened;
    const close = (): void => opened.close();
    deadline.signal.addEventListener("abort", () => opened.fail(deadline.signal.reason));
    signal?.addEventListener("abort", close);
    opened.signal.addEventListener("abort", () => signal?.removeEventListener("abort", close));
    return {
      hello: await shakeHands(opened, options),
      signal: opened.signal,
      closed: opened.closed,
      request: opened.request.bind(opened),
      onEvent: opened.onEvent.bind(opened),
      close,
    };
  } catch (error) {
    channel?.fail(error);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function shakeHands(channel: Channel, { params, auth = {}, device }: ConnectOptions): Promise<Hello> {
  const { promise, resolve, reject } = Promise.withResolvers<unknown>();
  const stopListening = channel.onEvent((event, payload) => event === "connect.challenge" && resolve(payload));
  void channel.closed.then(reject);
  const challenge = understood(challengeSchema, await promise);
  stopListening();
  channel.holdEvents();
  const request = {
    minProtocol: PROTOCOL_VERSION,
    maxProtocol: PROTOCOL_VERSION,
    ...params,
    scopes: params.scopes ?? [],
    auth,
    device: await device?.prove(params, auth, challenge),
  };
  const hello = understood(helloSchema, await channel.request("connect", request, { timeoutMs: 0 }));
  channel.establish(hello.policy);
  return hello;
}

function understood<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const checked = check(schema, value);
  if (checked.ok) return checked.value;
  throw new Failure(
    "gateway_protocol",
    `The Gateway's handshake is not understood (${checked.problem}). Check its address and version.`,
  );
}
