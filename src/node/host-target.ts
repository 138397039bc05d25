import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { certificateFingerprint, configuredSecret, localCertificatePath } from "../gateway/configured.ts";
import type { LinkTarget } from "../gateway/link.ts";
import { normalizeFingerprint } from "../gateway/pin.ts";
import { decodeSetupCode } from "../gateway/setup-code.ts";
import { addressOf, formatGatewayUrl, isLoopbackHost, parseGatewayUrl } from "../gateway/url.ts";
import { type GatewayConfig, gatewayConfigSchema, localGatewayPort } from "../state/config/gateway.ts";
import { type SecretSources, type SharedSecret, secretFromEnvironment } from "../state/config/gateway-secret.ts";
import { configReader } from "../state/config/reader.ts";
import type { Environment, Profile } from "../state/profile.ts";

export interface TargetFlags {
  host?: string;
  port?: number;
  contextPath?: string;
  tls?: boolean;
  tlsFingerprint?: string;
  setupCode?: string;
}

/** A secret that cannot be resolved is left out. A paired node does without it. */
function secretIfAny(config: GatewayConfig, of: "auth" | "remote", sources: SecretSources): SharedSecret {
  try {
    return configuredSecret(config, of, sources);
  } catch (error) {
    log.warn(`${messageOf(error)} Going on without it; OPENCLAW_GATEWAY_TOKEN or _PASSWORD would take its place.`);
    return {};
  }
}

/** Where the node host connects and with what: the flags, then a setup code, then openclaw.json. */
export function hostTarget(
  flags: TargetFlags,
  profile: Profile,
  env: Environment,
): Pick<LinkTarget, "endpoint" | "auth"> {
  const { gateway, secrets } = configReader(profile, env, gatewayConfigSchema)();
  const code = flags.setupCode === undefined ? undefined : decodeSetupCode(flags.setupCode);
  const coded = code && addressOf(new URL(code.url));
  const localPort = localGatewayPort(gateway, profile, env);
  const host = flags.host ?? coded?.host ?? "127.0.0.1";
  const port = flags.port ?? coded?.port ?? localPort;
  const isLocal = isLoopbackHost(host) && port === localPort;
  const pin = flags.tlsFingerprint ?? (flags.tls === false ? undefined : code?.tlsFingerprint);
  const tls = flags.tls ?? (pin !== undefined || (coded?.tls ?? (isLocal && gateway.tls?.enabled === true)));
  if (!tls && pin !== undefined) throw new Failure("usage", "--tls-fingerprint cannot go with --no-tls.");

  const trustPlainText = env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS === "1";
  const url = parseGatewayUrl(
    formatGatewayUrl({ host, port, tls, contextPath: flags.contextPath ?? coded?.contextPath }),
    trustPlainText,
  );
  // A secret from the config goes only to the Gateway that the config gives it for.
  const remote = URL.parse(gateway.remote?.url ?? "")?.href === url.href ? gateway.remote : undefined;
  const section = remote ? "remote" : isLocal ? "auth" : undefined;
  const shared = (): SharedSecret =>
    secretFromEnvironment(env) ??
    (section ? secretIfAny(gateway, section, { profile, env, providers: secrets?.providers }) : {});
  const ownPin = (): string | undefined =>
    isLocal && gateway.tls?.enabled ? certificateFingerprint(localCertificatePath(gateway, profile)) : undefined;
  const fingerprint = pin ?? (tls ? remote?.tlsFingerprint || ownPin() : undefined);
  return {
    endpoint: {
      url: url.href,
      trustPlainText,
      tlsFingerprint: fingerprint === undefined ? undefined : normalizeFingerprint(fingerprint),
    },
    auth: code ? { bootstrapToken: code.bootstrapToken } : shared(),
  };
}
