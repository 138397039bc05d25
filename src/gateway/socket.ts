import { Failure, messageOf } from "../base/failure.ts";
import { pinnedTlsOptions } from "./pin.ts";
import { parseGatewayUrl, redactUrl } from "./url.ts";

export interface Endpoint {
  url: string;
  /** When `url` is the near end of a tunnel: names the Gateway, so that its device token goes to no other. */
  farEnd?: string;
  /** With a pin, that certificate alone is accepted. Without one, the system's trust decides. */
  tlsFingerprint?: string;
  /** For the upgrade request, such as an access proxy's token. Treated as secrets. */
  headers?: Record<string, string>;
  /** Allows ws:// to a host that does not look private. */
  trustPlainText?: boolean;
}

/** Checks the address and the pin, and returns the function that dials. It is synchronous so that no frame is missed. */
export async function prepareSocket(endpoint: Endpoint, signal: AbortSignal): Promise<() => WebSocket> {
  const { tlsFingerprint, headers } = endpoint;
  const url = parseGatewayUrl(endpoint.url, endpoint.trustPlainText);
  if (tlsFingerprint !== undefined && url.protocol !== "wss:") {
    throw new Failure("invalid_gateway_url", `A TLS fingerprint needs a wss:// address, not ${redactUrl(url.href)}.`);
  }
  let tls: Bun.TLSOptions = { rejectUnauthorized: true };
  try {
    if (tlsFingerprint !== undefined) tls = await pinnedTlsOptions(url, tlsFingerprint, signal);
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof Failure ? error : unreachable(endpoint, messageOf(error));
  }
  signal.throwIfAborted();
  return () => {
    try {
      return new WebSocket(url.href, { headers, tls });
    } catch {
      // The runtime's message would quote the header's value.
      throw new Failure("invalid_header", "A header for the Gateway holds a character that HTTP does not allow.");
    }
  };
}

export function unreachable({ url, tlsFingerprint }: Endpoint, cause: string): Failure {
  const advice =
    /tls/i.test(cause) && tlsFingerprint === undefined
      ? "If its certificate is self-signed, pin its fingerprint."
      : "Check that it is running, and the address.";
  return new Failure("gateway_unreachable", `Cannot reach the Gateway at ${redactUrl(url)} (${cause}). ${advice}`);
}

/** Whether anything listens on this port of 127.0.0.1. */
export async function isListening(port: number): Promise<boolean> {
  const socket = await Bun.connect({ hostname: "127.0.0.1", port, socket: { data() {} } }).catch(() => undefined);
  socket?.end();
  return socket !== undefined;
}
