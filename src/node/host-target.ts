import { Failure } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { LinkTarget } from "../gateway/link.ts";
import { normalizeFingerprint } from "../gateway/pin.ts";
import { decodeSetupCode } from "../gateway/setup-code.ts";
import { addressOf, formatGatewayUrl, isLoopbackHost, parseGatewayUrl } from "../gateway/url.ts";
import { configReader } from "../state/config.ts";
import { gatewayConfigSchema, localGatewayPort } from "../state/gateway-config.ts";
import type { Environment, Profile } from "../state/profile.ts";

export interface TargetFlags {
  host?: string;
  port?: number;
  contextPath?: string;
  tls?: boolean;
  tlsFingerprint?: string;
  setupCode?: string;
}

function text(value: unknown): string | undefined {
  return typeof value === "string" ? value.trim() || undefined : undefined;
}

/** A reference that could not be resolved is not sent in the secret's place. A paired node does without it. */
function configuredSecret(name: "token" | "password", value: unknown): string | undefined {
  if (value === undefined || (typeof value === "string" && !/\$\{[A-Z_][A-Z0-9_]*\}/.test(value))) return text(value);
  log.warn(
    `The Gateway's ${name} in openclaw.json names an unset variable or a secret provider, so it is not used. Set OPENCLAW_GATEWAY_${name.toUpperCase()}.`,
  );
  return undefined;
}

/** Where the node host connects and with what: the flags, then a setup code, then openclaw.json. */
export function hostTarget(
  flags: TargetFlags,
  profile: Profile,
  env: Environment,
): Pick<LinkTarget, "endpoint" | "auth"> {
  const { gateway } = configReader(profile, env, gatewayConfigSchema)();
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
  const configured = remote ?? (isLocal ? gateway.auth : undefined);
  const given = { token: text(env.OPENCLAW_GATEWAY_TOKEN), password: text(env.OPENCLAW_GATEWAY_PASSWORD) };
  const shared = (): LinkTarget["auth"] =>
    given.token || given.password
      ? given
      : {
          token: configuredSecret("token", configured?.token),
          password: configuredSecret("password", configured?.password),
        };
  const fingerprint = pin ?? (tls ? remote?.tlsFingerprint : undefined);
  return {
    endpoint: {
      url: url.href,
      trustPlainText,
      tlsFingerprint: fingerprint === undefined ? undefined : normalizeFingerprint(fingerprint),
    },
    auth: code ? { bootstrapToken: code.bootstrapToken } : shared(),
  };
}
