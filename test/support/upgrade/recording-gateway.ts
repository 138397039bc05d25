import type { ServerWebSocket } from "bun";
import type { ConnectParams } from "../../../src/gateway/protocol.ts";
import { waitFor } from "../wait.ts";

/** Fixed, because a saved Gateway and a device token are bound to their address. It is below the ephemeral range. */
export const PORT = 28758;

export interface Certificate {
  cert: string;
  key: string;
}

/** Who connected, and with what. */
export interface Arrival {
  path: string;
  role: string;
  deviceId: string;
  auth: object;
}

type Connect = ConnectParams & { device: { id: string }; auth: object };

/** A stand-in for a Gateway, which the real one cannot be here: it admits anyone, issues device tokens and notes each arrival. */
export async function startRecordingGateway(tls: Certificate) {
  const arrivals: Arrival[] = [];
  const greet = ({ data: path }: ServerWebSocket<string>, { role, device, auth, scopes = [] }: Connect): object => {
    arrivals.push({ path, role, deviceId: device.id, auth });
    return {
      type: "hello-ok",
      protocol: 4,
      server: { version: "stand-in", connId: "stand-in" },
      features: { methods: [], events: [] },
      auth: { role, scopes, deviceToken: `made-up-${role}-token-of-${device.id.slice(0, 8)}` },
      policy: { maxPayload: 1_000_000, maxBufferedBytes: 1_000_000, tickIntervalMs: 3_600_000 },
    };
  };
  const serve = () =>
    Bun.serve<string>({
      hostname: "127.0.0.1",
      port: PORT,
      tls,
      fetch: (request, server) =>
        server.upgrade(request, { data: new URL(request.url).pathname })
          ? undefined
          : new Response(null, { status: 426 }),
      websocket: {
        open: (socket) =>
          void socket.send('{"type":"event","event":"connect.challenge","payload":{"nonce":"n","ts":1}}'),
        message(socket, text) {
          const { id, method, params } = JSON.parse(String(text));
          const payload = method === "connect" ? greet(socket, params) : {};
          socket.send(JSON.stringify({ type: "res", id, ok: true, payload }));
        },
      },
    });
  // Another run of the tests may have the port for a moment.
  const server = await waitFor(`port ${PORT} to be free`, () => Promise.try(serve).catch(() => undefined), 90_000);
  return { arrivals, [Symbol.dispose]: () => void server.stop(true) };
}
