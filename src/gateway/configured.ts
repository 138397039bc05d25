import { join, resolve } from "node:path";
import { builtin } from "../base/builtin.ts";
import { Failure } from "../base/failure.ts";
import type { GatewayConfig } from "../state/config/gateway.ts";
import { resolveSecret, type SecretSources, type SharedSecret } from "../state/config/gateway-secret.ts";
import { readText } from "../state/files/text.ts";
import { expandHome, type Profile } from "../state/profile.ts";
import { normalizeFingerprint } from "./pin.ts";
import { DEFAULT_GATEWAY_PORT, isLoopbackHost, parseGatewayUrl } from "./url.ts";

/** Without a word on it, a loopback address is taken for the near end of a tunnel. */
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

/** The secret of the local or the remote Gateway. Neither stands in for the other. */
export function configuredSecret(config: GatewayConfig, of: "auth" | "remote", sources: SecretSources): SharedSecret {
  const mode = of === "auth" ? config.auth?.mode : undefined;
  const secret = (kind: keyof SharedSecret, unusedIn: string): string | undefined =>
    mode === unusedIn || mode === "none"
      ? undefined
      : resolveSecret(`gateway.${of}.${kind}`, config[of]?.[kind], sources);
  return { token: secret("token", "password"), password: secret("password", "token") };
}

export function localCertificatePath({ tls }: GatewayConfig, profile: Profile): string {
  return resolve(expandHome(tls?.certPath ?? join(profile.stateDir, "gateway/tls/gateway-cert.pem"), profile.home));
}

/** The local Gateway's own certificate names no host, so only a pin can verify it. Undefined until the file exists. */
export function certificateFingerprint(path: string): string | undefined {
  const pem = readText(path);
  try {
    return pem === undefined
      ? undefined
      : normalizeFingerprint(new (builtin("node:crypto").X509Certificate)(pem).fingerprint256);
  } catch {
    throw new Failure("invalid_file", `${path} is not a PEM certificate. Check gateway.tls.certPath.`);
  }
}
