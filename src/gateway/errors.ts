import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { isRecord } from "../base/schema.ts";
import { UPSTREAM_VERSION } from "../base/version.ts";
import { type Auth, OLDEST_GATEWAY, type RemoteError } from "./protocol.ts";

const SHARED_SECRET_ADVICE = "Give it the value of gateway.auth.token or gateway.auth.password in its openclaw.json.";

/** The refusals that only other credentials can cure, by the Gateway's detail code. */
const CREDENTIAL_PROBLEMS = new Map([
  ["AUTH_TOKEN_MISMATCH", `The Gateway refused the token. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_PASSWORD_MISMATCH", `The Gateway refused the password. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_TOKEN_MISSING", `The Gateway needs a token or a setup code. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_PASSWORD_MISSING", `The Gateway needs a password or a setup code. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_REQUIRED", `The Gateway needs credentials. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_UNAUTHORIZED", `The Gateway refused the credentials. ${SHARED_SECRET_ADVICE}`],
  ["AUTH_BOOTSTRAP_TOKEN_INVALID", "The setup code is wrong, used or expired. Get a new one from the Gateway."],
  ["AUTH_DEVICE_TOKEN_MISMATCH", "The Gateway no longer accepts this device's token. Pair again."],
]);

/** The Gateway's own "no". `code` is `gateway_auth`, `gateway_pairing`, `gateway_starting` or `gateway_error`. */
export class GatewayError extends Failure {
  /** `details.code` is the precise cause; `details.nodeError` is a node's own error. */
  readonly details: Record<string, unknown>;

  constructor(
    method: string,
    readonly remote: RemoteError,
  ) {
    const details = isRecord(remote.details) ? remote.details : {};
    const problem = CREDENTIAL_PROBLEMS.get(String(details.code));
    const foreign = details.code === "PROTOCOL_MISMATCH" || isMalformedConnect(remote);
    const advice = foreign ? ` (this release works with OpenClaw ${OLDEST_GATEWAY} to ${UPSTREAM_VERSION})` : "";
    const refusal = `The Gateway refused ${method}: ${remote.message}${advice}`;
    const plainCode = details.reason === "startup-sidecars" ? "gateway_starting" : "gateway_error";
    const otherCode = details.code === "PAIRING_REQUIRED" ? "gateway_pairing" : plainCode;
    super(problem ? "gateway_auth" : otherCode, problem ?? refusal);
    this.details = details;
  }
}

/** The Gateway has no code for this. */
export function isMalformedConnect({ message }: RemoteError): boolean {
  return message.startsWith("invalid connect params");
}

/** It turns a node's requests away while it writes the pairing of any device. Only the words say that it did nothing. */
export function wasNotDispatched(error: unknown): boolean {
  return error instanceof GatewayError && error.remote.message === "node pairing changed before request dispatch";
}

/** A server or a proxy may quote what it was sent, and errors end up in logs. */
export function secretRemover(auth: Auth, headers: Record<string, string> = {}): (text: string) => string {
  const secrets = [...Object.values(auth), ...Object.values(headers)].filter((secret): secret is string => !!secret);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text);
}

/** Logs what a listener throws, so that its bug does not end the connection. */
export function callListener(purpose: string, listener: () => void): void {
  try {
    listener();
  } catch (error) {
    log.error(`Could not ${purpose}: ${messageOf(error)}`);
  }
}
