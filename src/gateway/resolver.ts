import { join, resolve } from "node:path";
import { builtin } from "../base/builtin.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { type GatewayConfig, gatewayConfigSchema, localGatewayPort } from "../state/config/gateway.ts";
import { resolveSecret, type SecretSources, type SharedSecret } from "../state/config/gateway-secret.ts";
import { configReader } from "../state/config/reader.ts";
import { readText } from "../state/files/text.ts";
import { type Environment, expandHome, type Profile } from "../state/profile.ts";
import { normalizeFingerprint } from "./pin.ts";
import type { Endpoint } from "./socket.ts";
import { parseSshTarget } from "./ssh/target.ts";
import type { TunnelOptions } from "./ssh/tunnel.ts";
import {
  addressOf,
  DEFAULT_GATEWAY_PORT,
  directUrl,
  formatGatewayUrl,
  isLoopbackHost,
  remoteTransport,
} from "./url.ts";

/** Which of the two Gateways that openclaw.json can describe. */
export type Mode = "local" | "remote";

/** All that a connection depends on, as plain data: when it differs, the connection is replaced. */
export interface Destination {
  endpoint: Endpoint;
  auth: SharedSecret;
  ssh?: Omit<TunnelOptions, "env">;
  /** Present for the Gateway on this machine. */
  local?: { certificatePath?: string };
}

/** Says where a Gateway is and what to show it. What openclaw.json holds goes only to the address that it gives. */
export class GatewayResolver {
  readonly localPort: number;
  readonly trustPlainText: boolean;

  constructor(
    readonly config: GatewayConfig,
    private readonly sources: SecretSources,
    /** Whether the app runs a local Gateway beside a remote one. */
    readonly hostWithRemote = false,
  ) {
    this.localPort = localGatewayPort(config, sources.profile, sources.env);
    this.trustPlainText = sources.env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS === "1";
  }

  static read(profile: Profile, env: Environment): GatewayResolver {
    const { gateway, secrets } = configReader(profile, env, gatewayConfigSchema)();
    return new GatewayResolver(gateway, { profile, env, providers: secrets?.providers });
  }

  localUrl(host = "127.0.0.1"): string {
    return formatGatewayUrl({ host, port: this.localPort, tls: this.config.tls?.enabled === true });
  }

  isLocal({ host, port }: { host: string; port: number }): boolean {
    return isLoopbackHost(host) && port === this.localPort;
  }

  /** The port of the configured loopback address, else the local Gateway's, and never that of a Gateway that we host. */
  tunnelPort(): number {
    const url = URL.parse(this.config.remote?.url ?? "");
    const port = url?.port && isLoopbackHost(url.hostname) ? Number(url.port) : this.localPort;
    return this.hostWithRemote && port === this.localPort ? port + (port < 65535 ? 1 : -1) : port;
  }

  /** For the app: the configured Gateway, with its tunnel. `secretFor` may replace the stored secret of an address. */
  configured(mode: Mode, secretFor: (address: string) => SharedSecret | undefined): Destination {
    const route = mode === "local" ? { endpoint: { url: this.localUrl() } } : this.remoteRoute();
    const { url, farEnd = url }: Endpoint = route.endpoint;
    const destination = { ...route, ...this.withStored(mode, route.endpoint, secretFor(farEnd)) };
    // A pin on a direct ws:// address is kept, so that connecting fails instead of ignoring it.
    if (mode === "remote" && farEnd === url) destination.endpoint.tlsFingerprint = this.remotePin;
    return destination;
  }

  /** For an operator who names the address. `mode` is undefined unless the config gives that address. */
  forOperator(url: string, mode: Mode | undefined, given: SharedSecret | undefined): Destination {
    const endpoint = { url, trustPlainText: this.trustPlainText };
    return mode ? this.withStored(mode, endpoint, given) : { endpoint, auth: given ?? {} };
  }

  /** For the node host. A secret that cannot be resolved is left out, since a paired node does without it. */
  forNode(url: URL, pin: string | undefined, given: SharedSecret | undefined): Destination {
    const isRemote = isSameAddress(url.href, this.config.remote?.url);
    const isLocal = this.isLocal(addressOf(url));
    const storedPin = (): string | undefined =>
      (isRemote ? this.remotePin : undefined) ?? (isLocal ? certificateFingerprint(this.certificatePath) : undefined);
    const chosen = pin ?? (url.protocol === "wss:" ? storedPin() : undefined);
    const tlsFingerprint = chosen === undefined ? undefined : normalizeFingerprint(chosen);
    const endpoint = { url: url.href, trustPlainText: this.trustPlainText, tlsFingerprint };
    try {
      return { endpoint, auth: given ?? (isRemote || isLocal ? this.secret(isRemote ? "remote" : "local") : {}) };
    } catch (error) {
      log.warn(`${messageOf(error)} Going on without it; OPENCLAW_GATEWAY_TOKEN or _PASSWORD would take its place.`);
      return { endpoint, auth: {} };
    }
  }

  private withStored(mode: Mode, endpoint: Endpoint, given: SharedSecret | undefined): Destination {
    const auth = given ?? this.secret(mode);
    if (mode === "local") return { endpoint, auth, local: { certificatePath: this.certificatePath } };
    if (!endpoint.url.startsWith("wss:")) return { endpoint, auth };
    const headers = Object.entries(this.config.remote?.edgeAuth ?? {}).map(([name, value]) => [
      name,
      resolveSecret(`gateway.remote.edgeAuth.${name}`, value, this.sources) ?? "",
    ]);
    return { endpoint: { ...endpoint, tlsFingerprint: this.remotePin, headers: Object.fromEntries(headers) }, auth };
  }

  /** The local Gateway's secret never stands in for the remote one's, nor the reverse. */
  private secret(mode: Mode): SharedSecret {
    const section = mode === "local" ? "auth" : "remote";
    const authMode = mode === "local" ? this.config.auth?.mode : undefined;
    const read = (kind: keyof SharedSecret, unusedIn: string): string | undefined =>
      authMode === unusedIn || authMode === "none"
        ? undefined
        : resolveSecret(`gateway.${section}.${kind}`, this.config[section]?.[kind], this.sources);
    return { token: read("token", "password"), password: read("password", "token") };
  }

  private get remotePin(): string | undefined {
    return this.config.remote?.tlsFingerprint || undefined;
  }

  private get certificatePath(): string | undefined {
    const { stateDir, home } = this.sources.profile;
    const { enabled, certPath = join(stateDir, "gateway/tls/gateway-cert.pem") } = this.config.tls ?? {};
    return enabled ? resolve(expandHome(certPath, home)) : undefined;
  }

  private remoteRoute(): Omit<Destination, "auth"> {
    const { config, trustPlainText } = this;
    const { url, sshTarget, sshIdentity, sshHostKeyPolicy, remotePort = DEFAULT_GATEWAY_PORT } = config.remote ?? {};
    if (remoteTransport(config) === "direct") {
      if (!url) throw missing("url", "--direct-url");
      return { endpoint: { url: directUrl(url, trustPlainText), trustPlainText } };
    }
    if (!sshTarget) throw missing("sshTarget", "--ssh-target or --direct-url");
    parseSshTarget(sshTarget);
    const port = this.tunnelPort();
    const configured = URL.parse(url ?? "");
    const near = { tls: false, ...(configured?.host && addressOf(configured)), host: "127.0.0.1", port };
    return {
      endpoint: { url: formatGatewayUrl(near), farEnd: `ssh:/${encodeURIComponent(sshTarget)}/${remotePort}` },
      ssh: {
        target: sshTarget,
        remotePort,
        preferredLocalPort: port,
        identityPath: sshIdentity ? expandHome(sshIdentity, this.sources.profile.home) : undefined,
        hostKeyPolicy: sshHostKeyPolicy?.toLowerCase() === "openssh" ? "openssh" : "strict",
      },
    };
  }
}

export function isSameAddress(url: string, configured = ""): boolean {
  try {
    return new URL(url).href === new URL(directUrl(configured, true)).href;
  } catch {
    // A faulty address in the config matches nothing, and does not stop a caller who names another.
    return false;
  }
}

/** Call just before dialling: a local Gateway writes its certificate when it first starts. */
export function pinnedEndpoint({ endpoint, local }: Destination): Endpoint {
  return local ? { ...endpoint, tlsFingerprint: certificateFingerprint(local.certificatePath) } : endpoint;
}

/** The local Gateway's own certificate names no host, so only a pin can verify it. Undefined until the file exists. */
function certificateFingerprint(path: string | undefined): string | undefined {
  const pem = path === undefined ? undefined : readText(path);
  try {
    return pem === undefined
      ? undefined
      : normalizeFingerprint(new (builtin("node:crypto").X509Certificate)(pem).fingerprint256);
  } catch {
    throw new Failure("invalid_file", `${path} is not a PEM certificate. Check gateway.tls.certPath.`);
  }
}

function missing(key: string, flag: string): Failure {
  return new Failure(
    "invalid_file",
    `openclaw.json has no gateway.remote.${key}. Run "openclaw-mac primary set" with ${flag}.`,
  );
}
