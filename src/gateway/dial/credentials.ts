// Which credential a connection shows.
import { codeOf, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { type Connection, type ConnectOptions, connectGateway } from "../connection.ts";
import { GatewayError } from "../errors.ts";
import { isLoopbackHost, parseGatewayUrl } from "../url.ts";

type Shown = NonNullable<ConnectOptions["auth"]>;

export interface LinkTarget extends Omit<ConnectOptions, "signal" | "auth"> {
  /** The device token is added where it is called for. */
  auth?: Omit<Shown, "deviceToken">;
}

const warned = new Set<string>();

/**
 * A shared secret goes first, and without the device token, so that a stale one is noticed.
 * A device token is preferred to a setup code, which works once.
 */
export async function connectWithBestCredential(target: LinkTarget, signal?: AbortSignal): Promise<Connection> {
  const { device, endpoint, params, auth: { token, password, bootstrapToken } = {} } = target;
  const url = parseGatewayUrl(endpoint.url, endpoint.trustPlainText);
  const address = endpoint.farEnd ?? url.href;
  const connect = (auth: Shown): Promise<Connection> => connectGateway({ ...target, auth, signal });

  /** Undefined without a token. If the Gateway no longer knows it, it is dropped and the refusal is returned. */
  async function asPairedDevice(): Promise<Connection | GatewayError | undefined> {
    const deviceToken = await device?.token(address, params.role);
    if (!deviceToken) return undefined;
    try {
      return await connect({ deviceToken });
    } catch (error) {
      if (!isRefusal(error, "AUTH_DEVICE_TOKEN_MISMATCH")) throw error;
      await device?.dropToken(address, params.role).catch(warnOfTokenStore);
      return error;
    }
  }

  if (bootstrapToken || !(token || password)) {
    const paired = await asPairedDevice();
    if (paired && !(paired instanceof GatewayError)) return paired;
    if (!bootstrapToken) return paired ? Promise.reject(paired) : connect({});
    // The Gateway takes a setup code for its approval only from a client of this name.
    const client = { ...params.client, id: "node-host" } as const;
    return connectGateway({ ...target, params: { ...params, client }, auth: { bootstrapToken }, signal });
  }

  try {
    return await connect({ token: token || undefined, password: password || undefined });
  } catch (error) {
    // Whoever answers at a plain address on the network could ask for the device token by refusing the other.
    const stale = isRefusal(error, "AUTH_TOKEN_MISMATCH") && (url.protocol === "wss:" || isLoopbackHost(url.hostname));
    if (!stale && !(codeOf(error) === "unresolved_secret" && params.role === "node")) throw error;
    const paired = await asPairedDevice().catch((second: unknown) => {
      if (isRefusal(second, "AUTH_SCOPE_MISMATCH")) return undefined;
      throw second;
    });
    if (!paired || paired instanceof GatewayError) throw error;
    const warning = `${messageOf(error)} Meanwhile this device's own token is used.`;
    if (!warned.has(warning)) log.warn(warning);
    warned.add(warning);
    return paired;
  }
}

/** Keeps the device token that the Gateway has issued, for the address that issued it. */
export async function keepDeviceToken({ device, endpoint, params }: LinkTarget, { hello }: Connection): Promise<void> {
  const token = hello.auth?.deviceToken;
  if (token) await device?.saveToken(endpoint.farEnd ?? endpoint.url, params.role, token).catch(warnOfTokenStore);
}

function isRefusal(error: unknown, code: string): error is GatewayError {
  return error instanceof GatewayError && error.details.code === code;
}

function warnOfTokenStore(error: unknown): void {
  log.warn(`Could not update the stored device token: ${messageOf(error)}`);
}
