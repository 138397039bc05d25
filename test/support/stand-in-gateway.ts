import type { ServerWebSocket } from "bun";
import { waitFor } from "./wait.ts";

export interface NodeAnswer {
  ok: boolean;
  payload?: unknown;
  error?: { code: string; message: string };
  /** The node's events since the previous call began, but for its statistics and its check of the pairing. */
  events: { event: string; payload: unknown }[];
}

const HELLO = {
  type: "hello-ok",
  protocol: 4,
  server: { version: "stand-in", connId: "stand-in" },
  features: { methods: [], events: [] },
  policy: { maxPayload: 25 * 1024 * 1024, maxBufferedBytes: 50 * 1024 * 1024, tickIntervalMs: 3_600_000 },
};

/**
 * A stand-in for a Gateway, for one node. It admits anyone and passes calls on unchecked, so a test can send what the
 * real one would stop or rewrite, such as an approval of its own making. Hold it with `using`.
 */
export class StandInGateway {
  readonly token = "stand-in";
  /** Its answers to the node's requests, by method. Any other gets an empty object. */
  readonly replies: Record<string, unknown> = { connect: HELLO, "skills.bins": { bins: [] } };
  onProgress?: (invokeId: string, chunk: string) => void;
  private readonly pending = new Map<string, PromiseWithResolvers<NodeAnswer>>();
  private events: NodeAnswer["events"] = [];
  private inputs = 0;
  private node: ServerWebSocket | undefined;

  private readonly server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request, server) => (server.upgrade(request) ? undefined : new Response(null, { status: 426 })),
    websocket: {
      maxPayloadLength: HELLO.policy.maxPayload,
      open: (socket) => send(socket, { type: "event", event: "connect.challenge", payload: { nonce: "n", ts: 1 } }),
      message: (socket, text) => this.receive(socket, String(text)),
      close: (socket) => {
        if (socket !== this.node) return;
        this.node = undefined;
        for (const call of this.pending.values()) call.reject(new Error("The node left before it answered."));
      },
    },
  });
  readonly port = Number(this.server.port);

  /** Waits for a node to connect, then calls it. */
  async invoke(command: string, params?: unknown): Promise<NodeAnswer> {
    const node = await waitFor("a node to connect", () => this.node, 90_000);
    const id = crypto.randomUUID();
    const call = Promise.withResolvers<NodeAnswer>();
    this.pending.set(id, call);
    this.events = [];
    const payload = { id, nodeId: "node", command, paramsJSON: JSON.stringify(params) };
    send(node, { type: "event", event: "node.invoke.request", payload });
    return call.promise.finally(() => this.pending.delete(id));
  }

  /** Sends a frame of a call's stream. */
  input(id: string, payloadJSON: string): void {
    const payload = { id, nodeId: "node", seq: this.inputs++, payloadJSON };
    if (this.node) send(this.node, { type: "event", event: "node.invoke.input", payload });
  }

  [Symbol.dispose](): void {
    void this.server.stop(true);
  }

  private receive(socket: ServerWebSocket, text: string): void {
    const { id, method, params } = JSON.parse(text);
    send(socket, { type: "res", id, ok: true, payload: this.replies[method] ?? {} });
    const payload = params?.payloadJSON ? JSON.parse(params.payloadJSON) : params?.payload;
    if (method === "connect" && params.role !== "operator") this.node = socket;
    else if (method === "node.event" && !["node.host.stats", "pairing.check"].includes(params.event))
      this.events.push({ event: params.event, payload });
    else if (method === "node.invoke.progress") this.onProgress?.(params.invokeId, params.chunk);
    else if (method === "node.invoke.result") {
      this.pending.get(params.id)?.resolve({ ok: params.ok, payload, error: params.error, events: this.events });
    }
  }
}

function send(socket: ServerWebSocket, frame: object): void {
  socket.send(JSON.stringify(frame));
}
