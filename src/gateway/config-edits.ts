import { Failure } from "../base/failure.ts";
import { isRecord } from "../base/schema.ts";
import { type ConfigEdit, editConfig } from "../state/config/edit.ts";
import { type GatewayConfig, gatewayConfigSchema, parsePort } from "../state/config/gateway.ts";
import { cleanSecret, variableIn } from "../state/config/gateway-secret.ts";
import { configReader } from "../state/config/reader.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { normalizeFingerprint } from "./pin.ts";
import type { SetupCode } from "./setup-code.ts";
import { parseSshTarget } from "./ssh/target.ts";
import { addressOf, DEFAULT_GATEWAY_PORT, directUrl, formatGatewayUrl, remoteTransport, sshRemotePort } from "./url.ts";

type TextField = Exclude<(typeof FIELDS)[keyof typeof FIELDS][number], "remotePort" | "localPort">;
/** The Gateway that a user asks for, not yet checked. */
export type PrimaryRequest = Partial<Record<TextField, string> & Record<"remotePort" | "localPort", number>>;

/** Keys of `gateway.remote`. Undefined deletes a key; one that is not named stays as it was written. */
type RemoteKeys = Record<string, string | number | undefined>;

const FIELDS = {
  local: ["mode"],
  direct: ["transport", "url", "token", "password", "tlsFingerprint"],
  ssh: ["transport", "sshTarget", "remotePort", "localPort", "identityPath", "hostKeyPolicy", "token", "password"],
} as const;

export type Remote = NonNullable<GatewayConfig["remote"]>;

/** `changesToSet` erases those that are not given again. `configureRemote` keeps them while the host is the same. */
const CREDENTIALS = ["token", "password", "edgeAuth", "tlsFingerprint"] as const;

/** The edits of openclaw.json that a `primary.set` asks for. Throws unless all of it is valid. */
export function changesToSet(request: PrimaryRequest, config: GatewayConfig, tunnelPort: number): ConfigEdit[] {
  const kind = kindOf(request);
  if (kind === "local") return [{ path: ["gateway", "mode"], value: "local" }];
  const keys: RemoteKeys = {
    transport: kind,
    ...(kind === "direct" ? directKeys(request, config) : sshKeys(request, config, tunnelPort)),
    token: storable("The token", request.token),
    password: storable("The password", request.password),
  };
  return [
    { path: ["gateway", "mode"], value: "remote" },
    ...Object.entries(keys).map(([key, value]) => ({ path: ["gateway", "remote", key], value })),
  ];
}

/** The primary that a setup code names. Its token does not go into openclaw.json. */
export function primaryOfCode({ url, tlsFingerprint }: SetupCode): PrimaryRequest & { url: string } {
  // In a code, an address without a port means the scheme's.
  return { transport: "direct", url: formatGatewayUrl(addressOf(new URL(url))), tlsFingerprint };
}

export function changesToClear({ gateway }: Record<string, unknown>): ConfigEdit[] {
  const ours = ["mode", "remote"];
  const emptied = isRecord(gateway) && Object.keys(gateway).every((key) => ours.includes(key));
  const paths = emptied ? [["gateway"]] : ours.map((key) => ["gateway", key]);
  return paths.map((path) => ({ path, value: undefined }));
}

/** Writes a remote Gateway. Returns `gateway.remote` as it now stands, and the previous host's credentials that went. */
export async function configureRemote(
  profile: Profile,
  env: Environment,
  request: PrimaryRequest,
): Promise<{ remote: Remote; dropped: string[] }> {
  const readConfig = configReader(profile, env, gatewayConfigSchema);
  let dropped: string[] = [];
  await editConfig(profile, env, () => {
    const { gateway } = readConfig();
    const moved = changesHost(gateway, request);
    const notGiven = CREDENTIALS.filter((key) => Reflect.get(request, key) === undefined);
    // A tunnel's address has no TLS, and so no pin.
    const kept: string[] = moved ? [] : notGiven.filter((key) => key !== "tlsFingerprint" || request.url);
    dropped = moved ? notGiven.filter((key) => gateway.remote?.[key]) : [];
    // Unlike `primary set`, `configure-remote` takes an address with a query.
    const edits = changesToSet({ ...request, url: request.url?.split("?")[0] }, gateway, DEFAULT_GATEWAY_PORT);
    if (request.url) edits.push({ path: ["gateway", "remote", "url"], value: request.url });
    return edits.filter(({ path }) => !kept.includes(path.at(-1) ?? ""));
  });
  return { remote: readConfig().gateway.remote ?? {}, dropped };
}

/** A secret that was written before any host is meant for the first one. */
function changesHost(old: GatewayConfig, wanted: PrimaryRequest): boolean {
  const { url = "", sshTarget } = old.remote ?? {};
  if (!url && !sshTarget) return false;
  if (!wanted.url) return remoteTransport(old) !== "ssh" || sshTarget !== wanted.sshTarget;
  if (sshTarget && remoteTransport(old) === "ssh") return true;
  try {
    return new URL(directUrl(url, true)).origin !== new URL(wanted.url).origin;
  } catch {
    return true;
  }
}

function kindOf(request: PrimaryRequest): keyof typeof FIELDS {
  const { mode, transport } = request;
  const kind = mode === "local" ? mode : transport === "direct" || transport === "ssh" ? transport : undefined;
  if (!kind) throw new Failure("invalid_request", 'Give mode "local", or transport "direct" or "ssh" with no mode.');
  const own: readonly string[] = FIELDS[kind];
  const foreign = Object.values(FIELDS)
    .flat()
    .find((field) => request[field] !== undefined && !own.includes(field));
  if (foreign) throw new Failure("invalid_request", `${foreign} does not go with a ${kind} primary. Leave it out.`);
  return kind;
}

function directKeys(request: PrimaryRequest, config: GatewayConfig): RemoteKeys {
  if (request.url === undefined) throw new Failure("invalid_request", "A direct primary needs a url.");
  if (/[?#]/.test(request.url))
    throw new Failure("invalid_gateway_url", "A primary's address takes no ?query or #fragment. Give secrets apart.");
  const url = directUrl(request.url);
  const pin = request.tlsFingerprint?.trim() ? normalizeFingerprint(request.tlsFingerprint) : undefined;
  if (pin && !url.startsWith("wss:"))
    throw new Failure("invalid_gateway_url", `A TLS fingerprint needs a wss:// address, not ${url}.`);
  const sameHost =
    remoteTransport(config) === "direct" && URL.parse(config.remote?.url ?? "")?.origin === new URL(url).origin;
  return {
    url,
    tlsFingerprint: pin,
    remotePort: undefined,
    sshTarget: undefined,
    sshIdentity: undefined,
    sshHostKeyPolicy: undefined,
    ...(!sameHost && { edgeAuth: undefined }),
  };
}

function sshKeys(request: PrimaryRequest, config: GatewayConfig, tunnelPort: number): RemoteKeys {
  const { remotePort, localPort = tunnelPort, identityPath, hostKeyPolicy } = request;
  const sshTarget = request.sshTarget?.trim();
  if (sshTarget === undefined) throw new Failure("invalid_request", "An ssh primary needs an sshTarget.");
  if (hostKeyPolicy !== undefined && hostKeyPolicy !== "strict" && hostKeyPolicy !== "openssh")
    throw new Failure("invalid_request", 'The host-key policy is "strict" or "openssh".');
  parseSshTarget(sshTarget);
  if ([remotePort, localPort].some((port) => port !== undefined && !parsePort(String(port))))
    throw new Failure("invalid_port", "A port is a number from 1 to 65535.");
  const sameHost = remoteTransport(config) === "ssh" && config.remote?.sshTarget === sshTarget;
  const fresh = { remotePort: DEFAULT_GATEWAY_PORT, sshHostKeyPolicy: "strict", sshIdentity: undefined };
  return {
    url: `ws://127.0.0.1:${localPort}`,
    sshTarget,
    tlsFingerprint: undefined,
    ...(!sameHost && { ...fresh, edgeAuth: undefined }),
    // Unless it is named, the far port would follow the near one.
    ...(sameHost && localPort !== sshRemotePort(config) && { remotePort: sshRemotePort(config) }),
    ...(remotePort !== undefined && { remotePort }),
    ...(hostKeyPolicy !== undefined && { sshHostKeyPolicy: hostKeyPolicy }),
    ...(identityPath !== undefined && { sshIdentity: cleanSecret("The identity path", identityPath) }),
  };
}

/** Refuses a secret that looks like a variable: it would be read back as one, and some other secret sent. */
function storable(name: string, text: string | undefined): string | undefined {
  const secret = cleanSecret(name, text);
  if (!secret || !variableIn(secret)) return secret;
  throw new Failure(
    "invalid_secret",
    `${name} would be read from openclaw.json as the name of a variable. To use a variable, write it there yourself.`,
  );
}
