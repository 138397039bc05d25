import { type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import { Failure } from "../../base/failure.ts";
import { certificateFingerprint, directUrl, remoteTransport } from "../../gateway/configured.ts";
import { type Connection, connectGateway } from "../../gateway/connection.ts";
import { Device } from "../../gateway/identity.ts";
import { stateAfter } from "../../gateway/link-state.ts";
import type { ConnectParams } from "../../gateway/protocol.ts";
import { type Destination, localPlan, remotePlan } from "../../gateway/resolver.ts";
import { type GatewayConfig, gatewayConfigSchema, gatewayMode, localGatewayPort } from "../../state/config/gateway.ts";
import { configReader } from "../../state/config/reader.ts";
import { openSecretStore } from "../../state/secrets.ts";
import type { Context, Flags } from "../grammar/command.ts";
import { CREDENTIAL_FLAGS, givenSecrets } from "./connect-common.ts";

export const TARGET_FLAGS = {
  url: { type: "string", description: "The Gateway's address, instead of the configured one" },
  ...CREDENTIAL_FLAGS,
} as const satisfies Flags;

export const OPERATOR_SCOPES = ["admin", "read", "write", "approvals", "questions", "pairing"].map(
  (name) => `operator.${name}`,
);

export type Mode = "local" | "remote";

export interface Target {
  mode: Mode;
  url: string;
  connect(params: ConnectParams, timeoutMs?: number): Promise<Connection>;
}

export function parseMode(text: string | undefined): Mode | undefined {
  const mode = text?.trim().toLowerCase();
  if (mode === undefined || mode === "local" || mode === "remote") return mode;
  throw new Failure("usage", "--mode takes local or remote.");
}

/** The Gateway that the flags and the config name. What is stored goes only to the address that the config gives. */
export function findTarget(context: Context<typeof TARGET_FLAGS>, chosenMode?: Mode): Target {
  const { args, profile, env } = context;
  const { gateway, secrets } = configReader(profile, env, gatewayConfigSchema)();
  const mode = chosenMode ?? (gatewayMode(gateway) === "remote" ? "remote" : "local");
  const local = `${gateway.tls?.enabled ? "wss" : "ws"}://${localHost(gateway)}:${localGatewayPort(gateway, profile, env)}`;
  const configured = mode === "remote" ? gateway.remote?.url : local;
  const typed = args.url?.trim() || configured;
  if (!typed)
    throw new Failure("not_configured", `${profile.configPath} has no gateway.remote.url. Set it, or give --url.`);
  const trustPlainText = env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS === "1";
  const url = directUrl(typed, trustPlainText);
  const named = isSameAddress(url, configured);

  function destination(): Destination {
    const { token, password } = givenSecrets(context);
    const given = token || password ? { token: token || undefined, password: password || undefined } : undefined;
    if (!named) return { endpoint: { url, trustPlainText }, auth: given ?? {} };
    const sources = { profile, env, providers: secrets?.providers, hostWithRemote: false, override: () => given };
    // We open no tunnel, and dial the near end of one as any other address.
    const dialled = { ...gateway, remote: { ...gateway.remote, transport: "direct" } };
    const plan = mode === "remote" ? remotePlan(dialled, sources) : localPlan(gateway, sources);
    if ("problem" in plan) throw new Failure("invalid_file", plan.problem);
    const certificate = plan.local?.certificatePath;
    const pin = certificate ? certificateFingerprint(certificate) : plan.endpoint.tlsFingerprint;
    return { ...plan, endpoint: { ...plan.endpoint, url, tlsFingerprint: url.startsWith("wss:") ? pin : undefined } };
  }

  async function connect(params: ConnectParams, handshakeTimeoutMs?: number): Promise<Connection> {
    const { endpoint, auth: shared } = destination();
    // Never the Keychain: over SSH nobody is there to answer its dialog.
    const device = await Device.load(openSecretStore("file", profile), "cli");
    const route = routeOf(url, mode, gateway);
    const auth =
      shared.token || shared.password || !named ? shared : { deviceToken: await device.token(route, params.role) };
    const connection = await connectGateway({ endpoint, params, auth, device, handshakeTimeoutMs }).catch(
      explainPairing,
    );
    const issued = connection.hello.auth?.deviceToken;
    if (named && issued) await device.saveToken(route, params.role, issued);
    return connection;
  }
  return { mode, url, connect };
}

/** Where a device token is filed. One tunnel address leads to different hosts in turn, so the far end counts too. */
function routeOf(url: string, mode: Mode, config: GatewayConfig): string {
  const { origin, pathname } = new URL(url);
  const tunnel = mode === "remote" && remoteTransport(config) === "ssh" ? config.remote : undefined;
  return origin + pathname + encodeURIComponent(`|${mode}|${tunnel?.sshTarget ?? ""}|${tunnel?.remotePort ?? ""}`);
}

function localHost({ bind }: GatewayConfig): string {
  const addresses = bind?.toLowerCase() === "tailnet" ? Object.values(networkInterfaces()).flat() : [];
  return addresses.find(isTailnetAddress)?.address ?? "127.0.0.1";
}

/** 100.64.0.0/10 */
function isTailnetAddress(info: NetworkInterfaceInfo | undefined): boolean {
  const [first, second = 0] = info?.address.split(".").map(Number) ?? [];
  return first === 100 && second >= 64 && second < 128;
}

function isSameAddress(url: string, configured: string | undefined): boolean {
  try {
    return new URL(url).href === new URL(directUrl(configured ?? "", true)).href;
  } catch {
    // A faulty address in the config names nothing, and is no obstacle to --url.
    return false;
  }
}

function explainPairing(error: unknown): never {
  const state = stateAfter(error, 0);
  if (state.kind !== "pairing") throw error;
  throw new Failure(
    "gateway_pairing",
    `This device is not paired. On the Gateway's machine, run: ${state.approveCommand}`,
  );
}
