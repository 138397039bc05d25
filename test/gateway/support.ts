import { afterEach } from "bun:test";
import { Device } from "../../src/gateway/identity.ts";
import { GatewayLink } from "../../src/gateway/link.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { openSecretStore } from "../../src/state/secrets.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const QUICK = { transientMs: [5], pairingMs: [100], refusedMs: 60_000 };

export const nodeParams = (displayName = "test node") => ({
  role: "node",
  client: { id: "node-host", mode: "node", version: "1", platform: "macOS 15.3", deviceFamily: "Mac", displayName },
  caps: ["system"],
  commands: ["system.which"],
});

/** Loading again from the same home is what a restart does. */
export const loadDevice = (home = scratchDir(), name = "node-host") =>
  Device.load(openSecretStore("file", resolveProfile(undefined, { HOME: home })), name);

/** Call once in a file. Its links are stopped after each test. */
export function linkStarter() {
  const stops = [];
  afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));
  return (target, options = {}) => {
    const stopping = new AbortController();
    const states = [];
    const link = new GatewayLink({
      signal: stopping.signal,
      target: typeof target === "function" ? target : () => ({ params: nodeParams(), ...target }),
      onState: (state) => states.push(state),
      retryDelays: QUICK,
      ...options,
    });
    const stop = () => {
      stopping.abort();
      return link.done;
    };
    stops.push(stop);
    const reach = (kind) =>
      waitFor(
        () => `${kind}, after ${JSON.stringify(states.slice(-3))}`,
        () => link.state.kind === kind && link.state,
      );
    return { link, states, stop, reach };
  };
}

export const send = (socket, frame) => socket.send(JSON.stringify(frame));

export function greet(socket, { id }, policy = {}) {
  const limits = { maxPayload: 1_000_000, tickIntervalMs: 30_000, ...policy };
  const payload = { type: "hello-ok", protocol: 4, server: { version: "stand-in" }, policy: limits };
  send(socket, { type: "res", id, ok: true, payload });
}

/** Stands in for a Gateway, to inject faults that the real one cannot be made to show, and records what it is sent. */
export function standIn({
  onConnect = greet,
  onRequest = undefined,
  onUpgrade = () => undefined,
  tls = undefined,
} = {}) {
  const upgrades = [];
  const frames = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    fetch(request, server) {
      upgrades.push(new Headers(request.headers));
      return onUpgrade() ?? void server.upgrade(request);
    },
    websocket: {
      open: (socket) => send(socket, { type: "event", event: "connect.challenge", payload: { nonce: "n", ts: 1 } }),
      message(socket, text) {
        const frame = JSON.parse(text);
        frames.push(frame);
        if (frame.method === "connect") onConnect(socket, frame);
        else onRequest?.(socket, frame);
      },
    },
  });
  const url = `${tls ? "wss" : "ws"}://127.0.0.1:${server.port}`;
  return { url, port: server.port, upgrades, frames, [Symbol.dispose]: () => void server.stop(true) };
}
