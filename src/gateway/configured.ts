import type { GatewayConfig } from "../state/config/gateway.ts";
import { DEFAULT_GATEWAY_PORT, isLoopbackHost, parseGatewayUrl } from "./url.ts";

/** When the config names no transport, a loopback address is taken for the near end of a tunnel. */
export function remoteTransport({ remote }: GatewayConfig): "ssh" | "direct" {
  if (remote?.transport) return remote.transport.toLowerCase() === "direct" ? "direct" : "ssh";
  const host = URL.parse(remote?.url ?? "")?.hostname;
  return host && !isLoopbackHost(host) ? "direct" : "ssh";
}

/** A checked address as openclaw.json holds it: ws:// without a port means the Gateway's, and no slash is added. */
export function directUrl(text: string, trustPlainText = false): string {
  const { protocol, hostname, port, pathname, search } = parseGatewayUrl(text, trustPlainText);
  // The parser drops a port that is the scheme's default.
  const [, typedPort, typedSlash] = /^\w+:\/*[^/?]*?(?::(\d+))?(?:(\/)|\?|$)/.exec(text.trim()) ?? [];
  const shownPort = port || typedPort || (protocol === "ws:" ? DEFAULT_GATEWAY_PORT : "");
  return `${protocol}//${hostname}${shownPort && `:${shownPort}`}${typedSlash ? pathname : ""}${search}`;
}
