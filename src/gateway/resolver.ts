import { join, resolve } from "node:path";
import { builtin } from "../base/builtin.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import {
  type ConnectionConfig,
  type GatewayConfig,
  gatewayConfigSchema,
  localGatewayPort,
  type ProxyConfig,
} from "../state/config/gateway.ts";
import {
  cleanSecret,
  resolveSecret,
  type Secret,
  type SecretSources,
  type SharedSecret,
  secretFromDotEnv,
  variableOf,
} from "../state/config/gateway-secret.ts";
import { configReader } from "../state/config/reader.ts";
import { readText } from "../state/files/text.ts";
import { type Environment, expandHome, type Profile } from "../state/profile.ts";
import { type ForwardProxy, proxyFor } from "./dial/proxy.ts";
import { normalizeFingerprint } from "./pin.ts";
import type { Endpoint } from "./socket.ts";
import { parseSshTarget } from "./ssh/target.ts";
import type { TunnelOptions } from "./ssh/tunnel.ts";
import { addressOf, directUrl, formatGatewayUrl, isLoopbackHost, remoteTransport, sshRemotePort } from "./url.ts";

/** Which of the two Gateways that openclaw.json can describe. */
export type Mode = "local" | "remote";

/** All that a connection depends on, as plain data: when it differs, the connection is replaced. */
export interface Destination {
  endpoint: Endpoint;
  auth: SharedSecret<Secret>;
  /** The secret is only that of .env, which may be meant for another Gateway. A setup code goes ahead of it. */
  ambient?: true;
  ssh?: Omit<TunnelOptions, "env">;
  /** Present for the Gateway on this machine. */
  local?: { certificatePath?: string };
}

export interface ResolverOptions extends Omit<SecretSources, "providers"> {
  /** Whether the app runs a local Gateway beside a remote one. */
  hostWithRemote?: boolean;
  /** May keep a credential of the environment or of .env from an address. */
  withholds?(credential: "secret" | "service token", address: string): boolean;
}

/** Says where a Gateway is and what to show it. What openclaw.json holds goes only to the address that it gives. */
export class GatewayResolver {
  readonly config: GatewayConfig;
  readonly localPort: number;
  readonly trustPlainText: boolean;
  readonly hostWithRemote: boolean;
  private readonly proxy: ProxyConfig;
  private readonly sources: SecretSources & ResolverOptions;

  constructor({ gateway, proxy = {}, secrets }: ConnectionConfig, options: ResolverOptions) {
    this.config = gateway;
    this.proxy = proxy;
    this.sources = { ...options, providers: secrets?.providers };
    this.localPort = localGatewayPort(gateway, options.profile, options.env);
    this.trustPlainText = options.env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS === "1";
    this.hostWithRemote = options.hostWithRemote ?? false;
  }

  static read(profile: Profile, env: Environment): GatewayResolver {
    return new GatewayResolver(configReader(profile, env, gatewayConfigSchema)(), { profile, env });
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
    if (farEnd === url) destination.endpoint.proxy = this.proxyTo(url);
    return destination;
  }

  /** For an operator who names the address. `mode` is undefined unless the config gives that address. */
  forOperator(url: string, mode: Mode | undefined, given: SharedSecret | undefined): Destination {
    const endpoint = { url, trustPlainText: this.trustPlainText, proxy: this.proxyTo(url) };
    if (mode) return this.withStored(mode, endpoint, given);
    const meantForIt = !this.config.remote?.url || this.sharesRemoteOrigin(url);
    return { endpoint: { ...endpoint, headers: meantForIt ? this.serviceHeaders(url) : {} }, auth: given ?? {} };
  }

  /** The way to a saved Gateway, whose credentials are its own. */
  forSaved(url: string): Pick<Endpoint, "proxy" | "headers"> {
    return { proxy: this.proxyTo(url), headers: this.sharesRemoteOrigin(url) ? this.serviceHeaders(url) : {} };
  }

  /** For the node host. A secret that cannot be resolved is left out, since a paired node does without it. */
  forNode(url: URL, pin: string | undefined, given: SharedSecret | undefined): Destination {
    const isRemote = isSameAddress(url.href, this.config.remote?.url);
    const isLocal = this.isLocal(addressOf(url));
    const storedPin = (): string | undefined =>
      (isRemote ? this.remotePin : undefined) ?? (isLocal ? certificateFingerprint(this.certificatePath) : undefined);
    const chosen = pin ?? (url.protocol === "wss:" ? storedPin() : undefined);
    const tlsFingerprint = chosen === undefined ? undefined : normalizeFingerprint(chosen);
    const headers = this.sharesRemoteOrigin(url.href) ? this.remoteHeaders(url.href) : this.serviceHeaders(url.href);
    const proxy = this.proxyTo(url.href);
    const endpoint = { url: url.href, trustPlainText: this.trustPlainText, tlsFingerprint, headers, proxy };
    try {
      return { endpoint, auth: given ?? (isRemote || isLocal ? this.secret(isRemote ? "remote" : "local") : {}) };
    } catch (error) {
      log.warn(`${messageOf(error)} Going on without it; OPENCLAW_GATEWAY_TOKEN or _PASSWORD would take its place.`);
      return { endpoint, auth: {} };
    }
  }

  private withStored(mode: Mode, endpoint: Endpoint, given: SharedSecret | undefined): Destination {
    const stored = given ?? this.secret(mode);
    const ambient = stored.token || stored.password ? undefined : this.secretOfDotEnv(mode, endpoint);
    const credentials = ambient ? ({ auth: ambient, ambient: true } as const) : { auth: stored };
    if (mode === "local") return { endpoint, ...credentials, local: { certificatePath: this.certificatePath } };
    if (!endpoint.url.startsWith("wss:")) return { endpoint, ...credentials };
    return {
      endpoint: { ...endpoint, tlsFingerprint: this.remotePin, headers: this.remoteHeaders(endpoint.url) },
      ...credentials,
    };
  }

  /** With a Gateway of our own beside the remote one, .env holds that one's secret. */
  private secretOfDotEnv(mode: Mode, { url, farEnd = url }: Endpoint): SharedSecret | undefined {
    const { withholds } = this.sources;
    const unmeant =
      mode === "local" ? this.config.auth?.mode === "none" : this.hostWithRemote || withholds?.("secret", farEnd);
    return unmeant ? undefined : secretFromDotEnv(this.sources);
  }

  private proxyTo(url: string): ForwardProxy | undefined {
    return proxyFor(new URL(url).hostname, this.proxy, this.sources);
  }

  private sharesRemoteOrigin(url: string): boolean {
    return URL.parse(this.config.remote?.url ?? "")?.origin === new URL(url).origin;
  }

  /** For a proxy in front of the configured remote Gateway. */
  private remoteHeaders(url: string): Record<string, Secret> {
    const entries = Object.entries((url.startsWith("wss:") && this.config.remote?.edgeAuth) || {});
    const headers = entries.map(([name, value]) => [
      name,
      resolveSecret(`gateway.remote.edgeAuth.${name}`, value, this.sources) ?? "",
    ]);
    const namesAccess = entries.some(([name]) => /^cf-access-/i.test(name));
    return { ...(!namesAccess && this.serviceHeaders(url)), ...Object.fromEntries(headers) };
  }

  /** Cloudflare Access's service token, which never travels without TLS. */
  private serviceHeaders(url: string): Record<string, Secret> {
    if (!url.startsWith("wss:") || this.sources.withholds?.("service token", new URL(url).origin)) return {};
    const [id, secret] = ["CF_ACCESS_CLIENT_ID", "CF_ACCESS_CLIENT_SECRET"].map((name) =>
      cleanSecret(name, variableOf(name, this.sources)),
    );
    if (id && secret) return { "CF-Access-Client-Id": id, "CF-Access-Client-Secret": secret };
    if (!id && !secret) return {};
    throw new Failure("invalid_secret", "Set both CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET, or neither.");
  }

  /** The local Gateway's secret never stands in for the remote one's, nor the reverse. */
  private secret(mode: Mode): SharedSecret<Secret> {
    const section = mode === "local" ? "auth" : "remote";
    const authMode = mode === "local" ? this.config.auth?.mode : undefined;
    const read = (kind: keyof SharedSecret, unusedIn: string): Secret | undefined =>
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
    const { url, sshTarget, sshIdentity, sshHostKeyPolicy } = config.remote ?? {};
    if (remoteTransport(config) === "direct") {
      if (!url) throw missing("url", "--direct-url");
      return { endpoint: { url: directUrl(url, trustPlainText), trustPlainText } };
    }
    if (!sshTarget) throw missing("sshTarget", "--ssh-target or --direct-url");
    parseSshTarget(sshTarget);
    const [port, remotePort] = [this.tunnelPort(), sshRemotePort(config)];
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
