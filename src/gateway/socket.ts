import { Failure, messageOf } from "../base/failure.ts";
import type { Secret } from "../state/config/gateway-secret.ts";
import { unreachable } from "./dial/advice.ts";
import { type ForwardProxy, proxyHeaders } from "./dial/proxy.ts";
import { pinnedTlsOptions } from "./pin.ts";
import { parseGatewayUrl, redactUrl } from "./url.ts";

export interface Endpoint {
  url: string;
  /** When `url` is the near end of a tunnel: names the Gateway, so that its device token goes to no other. */
  farEnd?: string;
  /** With a pin, that certificate alone is accepted. Without one, the system's trust decides. */
  tlsFingerprint?: string;
  /** For the upgrade request, such as an access proxy's token. Treated as secrets. */
  headers?: Record<string, Secret>;
  proxy?: ForwardProxy;
  /** Allows ws:// to a host that does not look private. */
  trustPlainText?: boolean;
}

/** Checks the address and the pin, and returns the function that dials. It is synchronous so that no frame is missed. */
export async function prepareSocket(
  endpoint: Endpoint,
  signal: AbortSignal,
): Promise<(headers: Record<string, string>) => WebSocket> {
  const { tlsFingerprint, proxy } = endpoint;
  const url = parseGatewayUrl(endpoint.url, endpoint.trustPlainText);
  if (tlsFingerprint !== undefined && url.protocol !== "wss:") {
    throw new Failure("invalid_gateway_url", `A TLS fingerprint needs a wss:// address, not ${redactUrl(url.href)}.`);
  }
  let tls: Bun.TLSOptions = { rejectUnauthorized: true };
  try {
    if (tlsFingerprint !== undefined) tls = await pinnedTlsOptions(url, tlsFingerprint, signal, proxy);
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof Failure ? error : unreachable(endpoint, messageOf(error));
  }
  signal.throwIfAborted();
  return (headers) => {
    try {
      return proxy ? dialThrough(proxy, url, { headers, tls }) : new WebSocket(url.href, { headers, tls });
    } catch {
      // The runtime's message would quote the header's value.
      throw new Failure("invalid_header", "A header for the Gateway holds a character that HTTP does not allow.");
    }
  };
}

/** The runtime would go round the proxy for a host in NO_PROXY, and has no option against it. */
function dialThrough(proxy: ForwardProxy, url: URL, options: Bun.WebSocketOptions): WebSocket {
  const exceptions = ["NO_PROXY", "no_proxy"].flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  for (const [name = ""] of exceptions) process.env[name] = "";
  try {
    const tls = { ca: proxy.ca, rejectUnauthorized: true };
    return new WebSocket(url.href, { ...options, proxy: { url: proxy.origin, headers: proxyHeaders(proxy), tls } });
  } finally {
    Object.assign(process.env, Object.fromEntries(exceptions));
  }
}

/** Whether anything listens on this port of 127.0.0.1. */
export async function isListening(port: number): Promise<boolean> {
  const socket = await Bun.connect({ hostname: "127.0.0.1", port, socket: { data() {} } }).catch(() => undefined);
  socket?.end();
  return socket !== undefined;
}
