import { resolve } from "node:path";
import { Failure } from "../../base/failure.ts";
import type { ProxyConfig } from "../../state/config/gateway.ts";
import { type SecretSources, variableIn, variableOf } from "../../state/config/gateway-secret.ts";
import { readText } from "../../state/files/text.ts";
import { expandHome } from "../../state/profile.ts";
import { isLoopbackHost } from "../url.ts";

/** A forward proxy. `origin` is all that a message may show. */
export interface ForwardProxy {
  origin: string;
  /** `user:password`, decoded. */
  login?: string;
  /** Trusted for the proxy's own certificate, and for no other. */
  ca?: string;
}

/** The proxy that leads to this host, by upstream's rules. NO_PROXY makes no exception. */
export function proxyFor(host: string, config: ProxyConfig, sources: SecretSources): ForwardProxy | undefined {
  const { profile, read = readText } = sources;
  const { enabled, proxyUrl, loopbackMode = "gateway-only", tls } = config;
  const isLoopback = isLoopbackHost(host);
  if (enabled === false || (isLoopback && loopbackMode === "gateway-only")) return undefined;
  const text = proxyUrl || variableOf("OPENCLAW_PROXY_URL", sources)?.trim();
  if (!text) return undefined;
  const refuse = (problem: string): Failure => new Failure("invalid_file", `${problem}, so no connection was made.`);
  if (isLoopback && loopbackMode === "block") throw refuse(`proxy.loopbackMode in ${profile.configPath} is "block"`);
  const name = proxyUrl ? `proxy.proxyUrl in ${profile.configPath}` : "OPENCLAW_PROXY_URL";
  const unset = proxyUrl && variableIn(proxyUrl);
  if (unset) throw refuse(`${name} names the variable ${unset}, which is not set`);
  const url = URL.parse(text);
  // A password with a bare "/", "?" or "#" is read as a port and a path.
  if (!url || !/^https?:$/.test(url.protocol) || `${url.pathname}${url.search}${url.hash}`.includes("@"))
    throw refuse(`${name} is not like http://user:password@host:port, with /, ? and # in a password percent-encoded`);
  const login = url.username || url.password ? percentDecoded(`${url.username}:${url.password}`) : undefined;
  if (url.protocol === "http:" || !tls?.caFile) return { origin: url.origin, login };
  const caPath = resolve(expandHome(tls.caFile, profile.openclawHome));
  const ca = read(caPath);
  if (!ca?.includes("-----BEGIN CERTIFICATE-----")) throw refuse(`proxy.tls.caFile ${caPath} holds no PEM certificate`);
  return { origin: url.origin, login, ca };
}

export function proxyHeaders({ login }: ForwardProxy): Record<string, string> {
  return login === undefined ? {} : { "Proxy-Authorization": `Basic ${Buffer.from(login).toBase64()}` };
}

/** A "%" that starts no escape stands for itself. */
function percentDecoded(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}
