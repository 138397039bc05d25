import type { PrimaryStatus } from "../api/control-wire.ts";
import { Failure, messageOf } from "../base/failure.ts";
import { type GatewayConfig, gatewayMode, localGatewayPort } from "../state/config/gateway.ts";
import { resolveSecret, type SecretSources, type SharedSecret } from "../state/config/gateway-secret.ts";
import { expandHome } from "../state/profile.ts";
import { configuredSecret, directUrl, localCertificatePath, remoteTransport } from "./configured.ts";
import type { Endpoint } from "./socket.ts";
import { parseSshTarget } from "./ssh/target.ts";
import { addressOf, DEFAULT_GATEWAY_PORT, formatGatewayUrl, isLoopbackHost, redactUrl } from "./url.ts";

export interface SshRoute {
  target: string;
  remotePort: number;
  preferredLocalPort: number;
  identityPath?: string;
  hostKeyPolicy: "strict" | "openssh";
}

/** All that a connection depends on, as plain data: when it differs, the connection is replaced. */
export interface Destination {
  endpoint: Endpoint;
  auth: SharedSecret;
  ssh?: SshRoute;
  local?: { port: number; certificatePath?: string };
}

/** A destination, or why the files name none that can be used. */
export type Plan = Destination | { problem: string };

export type Description = Pick<PrimaryStatus, "mode" | "transport" | "url" | "sshTarget" | "remotePort">;

export interface PlanSources extends SecretSources {
  hostWithRemote: boolean;
  /** Replaces the stored secret of the Gateway at this address. */
  override(address: string): SharedSecret | undefined;
}

type Surroundings = Pick<PlanSources, "profile" | "env" | "hostWithRemote">;

/** For status replies: no secret, and no address that is not a Gateway's. */
export function shownUrl(text = ""): string {
  const url = URL.parse(text);
  return url?.host && /^wss?:$/.test(url.protocol) ? redactUrl(text) : "";
}

export function describePrimary(config: GatewayConfig, around: Surroundings): Description {
  const mode = gatewayMode(config);
  if (mode !== "remote") return { mode, transport: null, url: mode === "local" ? localUrl(config, around) : "" };
  const transport = remoteTransport(config);
  const { url, sshTarget, remotePort } = config.remote ?? {};
  return { mode, transport, url: shownUrl(url), ...(transport === "ssh" && { sshTarget, remotePort }) };
}

export function localUrl(config: GatewayConfig, { profile, env }: Surroundings): string {
  const port = localGatewayPort(config, profile, env);
  return formatGatewayUrl({ host: "127.0.0.1", port, tls: config.tls?.enabled === true });
}

/** The port of the configured loopback address, else the local Gateway's, and never that of a Gateway that we host. */
export function tunnelPort(config: GatewayConfig, { profile, env, hostWithRemote }: Surroundings): number {
  const localPort = localGatewayPort(config, profile, env);
  const url = URL.parse(config.remote?.url ?? "");
  const port = url?.port && isLoopbackHost(url.hostname) ? Number(url.port) : localPort;
  return hostWithRemote && port === localPort ? port + (port < 65535 ? 1 : -1) : port;
}

/** Names a Gateway behind a tunnel, whose own address every tunnel may share. */
function sshAddress(target: string, remotePort: number): string {
  return `ssh:/${encodeURIComponent(target)}/${remotePort}`;
}

export function localPlan(config: GatewayConfig, sources: PlanSources): Plan {
  return orProblem(() => {
    const url = localUrl(config, sources);
    const port = localGatewayPort(config, sources.profile, sources.env);
    const certificatePath = config.tls?.enabled ? localCertificatePath(config, sources.profile) : undefined;
    const auth = sources.override(url) ?? configuredSecret(config, "auth", sources);
    return { endpoint: { url }, auth, local: { port, certificatePath } };
  });
}

export function remotePlan(config: GatewayConfig, sources: PlanSources): Plan {
  return orProblem(() => {
    const { endpoint, ssh } = remoteTransport(config) === "ssh" ? bySsh(config, sources) : directly(config, sources);
    const { tlsFingerprint, edgeAuth = {} } = config.remote ?? {};
    if (!ssh || endpoint.url.startsWith("wss:")) endpoint.tlsFingerprint = tlsFingerprint || undefined;
    if (endpoint.url.startsWith("wss:")) {
      const headers = Object.entries(edgeAuth).map(([name, value]) => [
        name,
        resolveSecret(`gateway.remote.edgeAuth.${name}`, value, sources) ?? "",
      ]);
      endpoint.headers = Object.fromEntries(headers);
    }
    const auth = sources.override(endpoint.farEnd ?? endpoint.url) ?? configuredSecret(config, "remote", sources);
    return { endpoint, ssh, auth };
  });
}

function directly({ remote }: GatewayConfig, { env }: PlanSources): Omit<Destination, "auth"> {
  if (!remote?.url) throw missing("url", "--direct-url");
  const trustPlainText = env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS === "1";
  return { endpoint: { url: directUrl(remote.url, trustPlainText), trustPlainText } };
}

function bySsh(config: GatewayConfig, sources: PlanSources): Omit<Destination, "auth"> {
  const { url, sshTarget, sshIdentity, sshHostKeyPolicy, remotePort = DEFAULT_GATEWAY_PORT } = config.remote ?? {};
  if (!sshTarget) throw missing("sshTarget", "--ssh-target or --direct-url");
  parseSshTarget(sshTarget);
  const port = tunnelPort(config, sources);
  const configured = URL.parse(url ?? "");
  const near = { tls: false, ...(configured?.host && addressOf(configured)), host: "127.0.0.1", port };
  return {
    endpoint: { url: formatGatewayUrl(near), farEnd: sshAddress(sshTarget, remotePort) },
    ssh: {
      target: sshTarget,
      remotePort,
      preferredLocalPort: port,
      identityPath: sshIdentity ? expandHome(sshIdentity, sources.profile.home) : undefined,
      hostKeyPolicy: sshHostKeyPolicy?.toLowerCase() === "openssh" ? "openssh" : "strict",
    },
  };
}

function missing(key: string, flag: string): Failure {
  return new Failure(
    "invalid_file",
    `openclaw.json has no gateway.remote.${key}. Run "openclaw-mac primary set" with ${flag}.`,
  );
}

function orProblem(plan: () => Destination): Plan {
  try {
    return plan();
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
