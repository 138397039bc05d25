import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { Failure } from "../base/failure.ts";
import { type GatewayConfig, gatewayMode } from "../state/config/gateway.ts";
import type { SharedSecret } from "../state/config/gateway-secret.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { openSecretStore } from "../state/secrets.ts";
import { type Connection, connectGateway } from "./connection.ts";
import { connectWithBestCredential, keepDeviceToken } from "./dial/credentials.ts";
import { Device } from "./identity.ts";
import { stateAfter } from "./link-state.ts";
import type { ConnectParams } from "./protocol.ts";
import { GatewayResolver, isSameAddress, type Mode, pinnedEndpoint } from "./resolver.ts";
import { directUrl, remoteTransport } from "./url.ts";

export interface Target {
  mode: Mode;
  url: string;
  connect(params: ConnectParams, timeoutMs?: number): Promise<Connection>;
}

/** A Gateway for one connection without the app. No tunnel is opened: its near end is dialled like any address. */
export function operatorTarget(
  { profile, env }: { profile: Profile; env: Environment },
  chosen: { mode?: Mode; url?: string; secret(): SharedSecret },
): Target {
  const resolver = GatewayResolver.read(profile, env);
  const { config } = resolver;
  const mode = chosen.mode ?? (gatewayMode(config) === "remote" ? "remote" : "local");
  const configured = mode === "remote" ? config.remote?.url : resolver.localUrl(tailnetHost(config));
  const typed = chosen.url?.trim() || configured;
  if (!typed)
    throw new Failure("not_configured", `${profile.configPath} has no gateway.remote.url. Set it, or give --url.`);
  const url = directUrl(typed, resolver.trustPlainText);
  const named = isSameAddress(url, configured);

  async function connect(params: ConnectParams, handshakeTimeoutMs?: number): Promise<Connection> {
    const { token, password } = chosen.secret();
    const given = token || password ? { token: token || undefined, password: password || undefined } : undefined;
    const destination = resolver.forOperator(url, named ? mode : undefined, given);
    // Never the Keychain: over SSH nobody is there to answer its dialog.
    const device = await Device.load(openSecretStore("file", profile), "cli");
    const endpoint = { ...pinnedEndpoint(destination), farEnd: tokenScope(url, mode, config) };
    const target = { endpoint, params, auth: destination.auth, device, handshakeTimeoutMs };
    // Whoever types a secret wants to know whether that one works.
    const connecting = named && !given ? connectWithBestCredential(target) : connectGateway(target);
    const connection = await connecting.catch(explainPairing);
    if (named) await keepDeviceToken(target, connection);
    return connection;
  }
  return { mode, url, connect };
}

/** Where a device token is filed. One tunnel address leads to different hosts in turn, so the far end counts too. */
function tokenScope(url: string, mode: Mode, config: GatewayConfig): string {
  const { origin, pathname } = new URL(url);
  const tunnel = mode === "remote" && remoteTransport(config) === "ssh" ? config.remote : undefined;
  return origin + pathname + encodeURIComponent(`|${mode}|${tunnel?.sshTarget ?? ""}|${tunnel?.remotePort ?? ""}`);
}

function tailnetHost({ bind }: GatewayConfig): string | undefined {
  const addresses = bind?.toLowerCase() === "tailnet" ? Object.values(networkInterfaces()).flat() : [];
  return addresses.find(isTailnetAddress)?.address;
}

/** 100.64.0.0/10 */
function isTailnetAddress(info: NetworkInterfaceInfo | undefined): boolean {
  const [first, second = 0] = info?.address.split(".").map(Number) ?? [];
  return first === 100 && second >= 64 && second < 128;
}

function explainPairing(error: unknown): never {
  const state = stateAfter(error, 0);
  if (state.kind !== "pairing") throw error;
  throw new Failure(
    "gateway_pairing",
    `This device is not paired. On the Gateway's machine, run: ${state.approveCommand}`,
  );
}
