import { Failure } from "../base/failure.ts";
import type { LinkTarget } from "../gateway/link.ts";
import { GatewayResolver } from "../gateway/resolver.ts";
import { decodeSetupCode } from "../gateway/setup-code.ts";
import { addressOf, formatGatewayUrl, parseGatewayUrl } from "../gateway/url.ts";
import { secretFromEnvironment } from "../state/config/gateway-secret.ts";
import type { Environment, Profile } from "../state/profile.ts";

export interface TargetFlags {
  host?: string;
  port?: number;
  contextPath?: string;
  tls?: boolean;
  tlsFingerprint?: string;
  setupCode?: string;
}

/** Where the node host connects and with what: the flags, then a setup code, then openclaw.json. */
export function hostTarget(
  flags: TargetFlags,
  profile: Profile,
  env: Environment,
): Pick<LinkTarget, "endpoint" | "auth"> {
  const resolver = GatewayResolver.read(profile, env);
  const code = flags.setupCode === undefined ? undefined : decodeSetupCode(flags.setupCode);
  const coded = code && addressOf(new URL(code.url));
  const host = flags.host ?? coded?.host ?? "127.0.0.1";
  const port = flags.port ?? coded?.port ?? resolver.localPort;
  const localTls = resolver.isLocal({ host, port }) && resolver.config.tls?.enabled === true;
  const pin = flags.tlsFingerprint ?? (flags.tls === false ? undefined : code?.tlsFingerprint);
  const tls = flags.tls ?? (pin !== undefined || (coded?.tls ?? localTls));
  if (!tls && pin !== undefined) throw new Failure("usage", "--tls-fingerprint cannot go with --no-tls.");

  const address = formatGatewayUrl({ host, port, tls, contextPath: flags.contextPath ?? coded?.contextPath });
  const url = parseGatewayUrl(address, resolver.trustPlainText);
  const { endpoint, auth } = resolver.forNode(url, pin, code ? {} : secretFromEnvironment(env));
  return { endpoint, auth: code ? { bootstrapToken: code.bootstrapToken } : auth };
}
