import type * as z from "zod/mini";
import { codeOf, Failure } from "../base/failure.ts";
import { check } from "../base/schema.ts";
import { unlessAborted } from "../process/timer.ts";
import { LateSecret, type Secret } from "../state/config/gateway-secret.ts";
import { Channel } from "./channel.ts";
import { TurnedAway } from "./dial/advice.ts";
import { GatewayError, isMalformedConnect, secretRemover } from "./errors.ts";
import type { Device } from "./identity.ts";
import {
  type Auth,
  type ConnectParams,
  challengeSchema,
  forOldestGateway,
  type Hello,
  helloSchema,
  PROTOCOL_VERSION,
} from "./protocol.ts";
import { type Endpoint, prepareSocket } from "./socket.ts";
import { redactUrl } from "./url.ts";

const HANDSHAKE_TIMEOUT_MS = 15_000;

export interface ConnectOptions {
  endpoint: Endpoint;
  params: ConnectParams;
  auth?: Auth<Secret>;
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
  const { endpoint, params, auth: given = {}, signal } = options;
  const revealing = Promise.all([reveal(given.token), reveal(given.password), revealHeaders(endpoint)]);
  const [token, password, headers] = await (signal ? unlessAborted(revealing, signal) : revealing);
  const revealed = { ...options, auth: { ...given, token, password }, headers };
  try {
    return await open(revealed).catch((error: unknown) => {
      if (!(error instanceof GatewayError && isMalformedConnect(error.remote))) throw error;
      return open({ ...revealed, params: forOldestGateway(params) });
    });
  } catch (error) {
    // What was refused may have been replaced at its source.
    const outdated = error instanceof TurnedAway ? Object.values(endpoint.headers ?? {}) : [];
    if (codeOf(error) === "gateway_auth") outdated.push(...Object.values(given));
    for (const secret of outdated) if (secret instanceof LateSecret) secret.forget();
    throw error;
  }
}

function reveal(secret: Secret | undefined): Promise<string> | string | undefined {
  return secret instanceof LateSecret ? secret.reveal() : secret;
}

export async function revealHeaders({ headers = {} }: Endpoint): Promise<Record<string, string>> {
  const entries = Object.entries(headers).map(async ([name, value]) => [name, await reveal(value)]);
  return Object.fromEntries(await Promise.all(entries));
}

type Revealed = ConnectOptions & { auth: Auth; headers: Record<string, string> };

async function open(options: Revealed): Promise<Connection> {
  const { endpoint, auth, headers, signal, handshakeTimeoutMs = HANDSHAKE_TIMEOUT_MS } = options;
  const deadline = new AbortController();
  const timer = setTimeout(() => {
    const message = `${redactUrl(endpoint.url)} did not finish the handshake within ${handshakeTimeoutMs} ms. Check that it is a Gateway.`;
    deadline.abort(new Failure("gateway_timeout", message));
  }, handshakeTimeoutMs);
  let channel: Channel | undefined;
  try {
    const dial = await prepareSocket(endpoint, signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal);
    signal?.throwIfAborted();
    const opened = new Channel(dial(headers), endpoint, secretRemover(auth, headers));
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

async function shakeHands(channel: Channel, { params, auth, device }: Revealed): Promise<Hello> {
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
