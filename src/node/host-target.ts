import { Failure } from "../base/failure.ts";
import type { LinkTarget } from "../gateway/link.ts";
import { GatewayResolver } from "../gateway/resolver.ts";
import { decodeSetupCode } from "../gateway/setup-code.ts";
import { addressOf, formatGatewayUrl, parseGatewayUrl } from "../gateway/url.ts";
import { secretFromDotEnv, secretFromEnvironment } from "../state/config/gateway-secret.ts";
import type { Environment, Profile } from "../state/profile.ts";
import type { HostSettings } from "./host-settings.ts";

type Address = NonNullable<HostSettings["gateway"]>;

const DEFAULT_HOST = "127.0.0.1";

export interface TargetFlags extends Address {
  setupCode?: string;
  /** The address of an earlier run. */
  saved?: Address;
  /** Takes no secret from openclaw.json. */
  envOnly?: boolean;
}

export interface HostTarget extends Pick<LinkTarget, "endpoint" | "auth"> {
  /** `auth` was found in a file, and may be meant for another Gateway or be out of date. */
  authIsStored: boolean;
  /** What to remember of the address: all that was given, and no default. */
  gateway: Address | undefined;
}

/** TLS, the pin and the path of a saved address do not follow a change of its host or port. */
function savedAddress({ saved = {}, host, port }: TargetFlags, localPort: number): Address {
  const isSame =
    (host === undefined || host.trim().toLowerCase() === (saved.host ?? DEFAULT_HOST).toLowerCase()) &&
    (port === undefined || port === (saved.port ?? localPort));
  return isSame ? saved : { host: saved.host, port: saved.port };
}

function withFlags(base: Address, flags: TargetFlags): Address {
  const tlsFingerprint = flags.tlsFingerprint ?? (flags.tls === false ? undefined : base.tlsFingerprint);
  if (flags.tls === false && tlsFingerprint !== undefined)
    throw new Failure("usage", "--tls-fingerprint cannot go with --no-tls.");
  return {
    host: flags.host?.trim() ?? base.host,
    port: flags.port ?? base.port,
    tls: flags.tls ?? (tlsFingerprint !== undefined || base.tls),
    tlsFingerprint,
    contextPath: flags.contextPath ?? base.contextPath,
  };
}

/** Where the node host connects and with what: the flags, then a setup code or the saved address, then openclaw.json. */
export function hostTarget(flags: TargetFlags, profile: Profile, env: Environment): HostTarget {
  const resolver = GatewayResolver.read(profile, env);
  const code = flags.setupCode === undefined ? undefined : decodeSetupCode(flags.setupCode);
  const coded = code && { ...addressOf(new URL(code.url)), tlsFingerprint: code.tlsFingerprint };
  const address = withFlags(coded ?? savedAddress(flags, resolver.localPort), flags);
  const { host = DEFAULT_HOST, port = resolver.localPort, contextPath } = address;
  const isLocal = resolver.isLocal({ host, port });
  const tls = address.tls ?? (isLocal && resolver.config.tls?.enabled === true);
  const url = parseGatewayUrl(formatGatewayUrl({ host, port, tls, contextPath }), resolver.trustPlainText);

  const given = code ? {} : secretFromEnvironment(env);
  // Where a Gateway runs, the secret in .env is that Gateway's.
  const mayUseDotEnv = isLocal || resolver.config.mode !== "local";
  const secret = given ?? (mayUseDotEnv ? secretFromDotEnv({ profile, env }) : undefined);
  const { endpoint, auth } = resolver.forNode(url, address.tlsFingerprint, secret ?? (flags.envOnly ? {} : undefined));
  return {
    endpoint,
    auth: code ? { bootstrapToken: code.bootstrapToken } : auth,
    authIsStored: !given && Boolean(auth.token || auth.password),
    gateway: Object.values(address).some((value) => value !== undefined) ? address : undefined,
  };
}

/** Turns a join URL, which it uses up, or a code with several addresses, into a code with one. */
export async function plainSetupCode(
  text: string,
  saved: Address | undefined,
  { profile, env }: { profile: Profile; env: Environment },
  signal: AbortSignal,
): Promise<string> {
  const { settleSetupCode } = await import("../gateway/dial/invitation.ts");
  const resolver = GatewayResolver.read(profile, env);
  const { host = DEFAULT_HOST, port = resolver.localPort, tls = false, contextPath } = saved ?? {};
  return settleSetupCode(text, resolver, signal, formatGatewayUrl({ host, port, tls, contextPath }));
}
