import { builtin } from "../base/builtin.ts";
import { Failure } from "../base/failure.ts";
import type { GatewayConfig } from "../state/config/gateway.ts";

export const DEFAULT_GATEWAY_PORT = 18789;

const LOOPBACK = ["127.0.0.0/8", "::1/128"];
const UNSPECIFIED = ["0.0.0.0/32", "::/128"];
const PRIVATE_V4 = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10"];
const PRIVATE_V6 = ["fc00::/7", "fe80::/16"];

/** Without the brackets of an IPv6 literal or the dot that may end a name. */
function bareHost(host: string): string {
  return host.toLowerCase().replace(/^\[|\]$|\.$/g, "");
}

function inSubnets(address: string, subnets: string[]): boolean {
  const { BlockList, isIP } = builtin("node:net");
  if (!isIP(address)) return false;
  const familyOf = (text: string): "ipv4" | "ipv6" => (text.includes(":") ? "ipv6" : "ipv4");
  const list = new BlockList();
  for (const subnet of subnets) {
    const [network = "", bits] = subnet.split("/");
    list.addSubnet(network, Number(bits), familyOf(network));
  }
  return list.check(address, familyOf(address));
}

export function isLoopbackHost(host: string): boolean {
  return ["localhost", "127.0.0.1"].includes(bareHost(host)) || inSubnets(bareHost(host), LOOPBACK);
}

/** Whether secrets may travel to this host without TLS. The test is on the text: DNS could lie. */
function allowsPlainText(host: string): boolean {
  const name = bareHost(host);
  if (isLoopbackHost(name) || name.endsWith(".local") || name.endsWith(".ts.net")) return true;
  return inSubnets(name, [...UNSPECIFIED, ...(name.includes(":") ? PRIVATE_V6 : PRIVATE_V4)]);
}

/** Refuses what must not be dialled. With `trustPlainText`, the user vouches that the name is on a private network. */
export function parseGatewayUrl(text: string, trustPlainText = false): URL {
  const url = URL.parse(text.trim());
  if (!url || !["ws:", "wss:"].includes(url.protocol) || url.username || url.password || url.hash) {
    throw new Failure(
      "invalid_gateway_url",
      "A Gateway address looks like ws://host:port or wss://host:port, with no user, password or #fragment.",
    );
  }
  if (url.protocol === "ws:" && !trustPlainText && !allowsPlainText(url.hostname)) {
    throw new Failure(
      "insecure_gateway_url",
      `${redactUrl(url.href)} would send secrets unencrypted beyond a private network. Use wss:// or an SSH tunnel.`,
    );
  }
  return url;
}

export interface GatewayAddress {
  host: string;
  port: number;
  tls: boolean;
  contextPath?: string;
}

export function formatGatewayUrl({ host, port, tls, contextPath = "" }: GatewayAddress): string {
  const name = host.trim();
  const literal = name.includes(":") && builtin("node:net").isIPv6(name) ? `[${name}]` : name;
  if (!/^(\[[\da-f:.]+\]|[^\s/\\?#@:]+)$/i.test(literal)) {
    throw new Failure(
      "invalid_gateway_url",
      "The Gateway's host must be a bare name or address, with no scheme or port.",
    );
  }
  return `${tls ? "wss" : "ws"}://${literal}:${port}${contextPath.trim().replace(/^(?=[^/])/, "/")}`;
}

export function addressOf(url: URL): GatewayAddress {
  const tls = url.protocol === "wss:";
  const contextPath = url.pathname === "/" ? undefined : url.pathname;
  return { host: bareHost(url.hostname), port: Number(url.port || (tls ? 443 : 80)), tls, contextPath };
}

/** For messages and logs: user, password, query and fragment may all hold secrets. */
export function redactUrl(text: string): string {
  const url = URL.parse(text);
  if (!url?.host) return "(invalid address)";
  return `${url.protocol}//${url.host}${url.pathname === "/" ? "" : url.pathname}`;
}

/** For status replies: no secret, and no address that is not a Gateway's. */
export function shownUrl(text = ""): string {
  const url = URL.parse(text);
  return url?.host && /^wss?:$/.test(url.protocol) ? redactUrl(text) : "";
}

/** When the config names no transport, a loopback address is taken for the near end of a tunnel. */
export function remoteTransport({ remote }: GatewayConfig): "ssh" | "direct" {
  if (remote?.transport) return remote.transport.toLowerCase() === "direct" ? "direct" : "ssh";
  const host = URL.parse(remote?.url ?? "")?.hostname;
  return host && !isLoopbackHost(host) ? "direct" : "ssh";
}

/** The Gateway's port on an SSH host: the one that is named, else the one at this end of the tunnel. */
export function sshRemotePort({ remote }: GatewayConfig): number {
  return remote?.remotePort ?? Number(URL.parse(remote?.url ?? "")?.port || DEFAULT_GATEWAY_PORT);
}

/** A checked address as openclaw.json holds it: ws:// without a port means the Gateway's, and no slash is added. */
export function directUrl(text: string, trustPlainText = false): string {
  const { protocol, hostname, port, pathname, search } = parseGatewayUrl(text, trustPlainText);
  // The parser drops a port that is the scheme's default.
  const [, typedPort, typedSlash] = /^\w+:\/*[^/?]*?(?::(\d+))?(?:(\/)|\?|$)/.exec(text.trim()) ?? [];
  const shownPort = port || typedPort || (protocol === "ws:" ? DEFAULT_GATEWAY_PORT : "");
  return `${protocol}//${hostname}${shownPort && `:${shownPort}`}${typedSlash ? pathname : ""}${search}`;
}
