import {
  type FetchLike,
  STDIO_DEFAULT_MAX_BUFFER_SIZE as MAX_MESSAGE_BYTES,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { readText } from "../../../state/files/text.ts";
import { expandHome } from "../../../state/profile.ts";
import type { ServerEntry } from "./entry.ts";

/** The SDK has no code for it. */
const GAVE_UP = /^Maximum reconnection attempts/;

/** The SDK would hold a message of any size. In a stream of events, an empty line ends one. */
function bounded(response: Response, onLost: (cause: unknown) => void): Response {
  if (!response.body) return response;
  const isEvents = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  let [bytes, tail] = [0, ""];
  const counting = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const text = isEvents ? tail + Buffer.from(chunk).toString("latin1") : "";
      tail = text.slice(-2);
      bytes = /\n\r?\n|\r\r/.test(text) ? 0 : bytes + chunk.length;
      if (bytes <= MAX_MESSAGE_BYTES) return controller.enqueue(chunk);
      const error = new Error(`it sent a message of more than ${MAX_MESSAGE_BYTES} bytes`);
      onLost(error);
      controller.error(error);
    },
  });
  return new Response(response.body.pipeThrough(counting), response);
}

function tlsOf({ sslVerify, clientCert, clientKey }: ServerEntry, home: string): Bun.TLSOptions {
  const pem = (path: string | undefined): string | undefined => {
    const text = path && readText(expandHome(path, home));
    if (path && !text) throw new Error(`${path} is missing or empty`);
    return text;
  };
  return { ...(sslVerify === false && { rejectUnauthorized: false }), cert: pem(clientCert), key: pem(clientKey) };
}

/** The SDK follows no redirect to another origin, so the headers reach only this one. `onLost` is told when the session is over. */
export function httpTransport(entry: ServerEntry, home: string, onLost: (cause: unknown) => void): Transport {
  const [url, tls] = [new URL(entry.url ?? ""), tlsOf(entry, home)];
  const request: FetchLike = async (address, init) => {
    // A stream of events may be silent for hours.
    const response = await fetch(address, { ...init, tls, timeout: false } as RequestInit);
    const isOfSession = entry.transport === "sse" ? init?.method === "POST" : transport.sessionId !== undefined;
    if (response.status === 404 && isOfSession) onLost(new Error("its session has expired"));
    return bounded(response, onLost);
  };
  const options = { fetch: request, requestInit: { headers: entry.headers } };
  const transport: Transport =
    entry.transport === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
  transport.onerror = (error) => {
    if (error instanceof SseError || GAVE_UP.test(error.message)) onLost(error);
  };
  return transport;
}
