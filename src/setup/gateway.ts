// Finding a Gateway, and making it the primary.

import type { ControlRequest } from "../api/control-wire.ts";
import { callApp } from "../api/operation-client.ts";
import { Failure } from "../base/failure.ts";
import { changesToSet, primaryOfCode } from "../gateway/config-edits.ts";
import { settleSetupCode } from "../gateway/dial/invitation.ts";
import { GatewayResolver, isSameAddress } from "../gateway/resolver.ts";
import { decodeSetupCode } from "../gateway/setup-code.ts";
import { isListening } from "../gateway/socket.ts";
import { remoteTransport, shownUrl } from "../gateway/url.ts";
import { valueAt } from "../state/config/edit.ts";
import { gatewayMode } from "../state/config/gateway.ts";
import { expandHome } from "../state/profile.ts";
import type { State } from "../state/state.ts";
import { appStatus, type Run, type Step } from "./step.ts";

/** The pairing step does the waiting, and can say for what. */
const SET_TIMEOUT_MS = 15_000;

export interface KnownGateways {
  /** The primary, in words. */
  configured?: string;
  /** Whether a Gateway runs on this machine, or could be started. */
  local?: "running" | "installed";
}

function describePrimary(resolver: GatewayResolver): string | undefined {
  const { config } = resolver;
  const mode = gatewayMode(config);
  if (mode !== "remote") return mode === "local" ? `${resolver.localUrl()}, on this computer` : undefined;
  return remoteTransport(config) === "ssh" ? `${config.remote?.sshTarget}, over SSH` : shownUrl(config.remote?.url);
}

export async function knownGateways({ profile, env, settings }: State): Promise<KnownGateways> {
  const resolver = GatewayResolver.read(profile, env);
  const configured = describePrimary(resolver);
  if (await isListening(resolver.localPort)) return { configured, local: "running" };
  const [program = ""] = [settings.current()["gateway.command"]].flat();
  const installed = Bun.which(expandHome(program, profile.home), { PATH: env.PATH ?? "", cwd: profile.home });
  return { configured, local: installed ? "installed" : undefined };
}

/** Uses up a join URL, and chooses among a code's addresses. */
export async function withPlainCode(
  { profile, env }: State,
  request: ControlRequest,
  signal: AbortSignal,
): Promise<ControlRequest> {
  if (request.setupCode === undefined) return request;
  return {
    ...request,
    setupCode: await settleSetupCode(request.setupCode, GatewayResolver.read(profile, env), signal),
  };
}

/** Whether openclaw.json says this already. Throws for a request that cannot work, before anything is changed. */
export function isPrimaryAlready({ profile, env }: State, request: ControlRequest): boolean {
  const resolver = GatewayResolver.read(profile, env);
  const { config } = resolver;
  const code = request.setupCode === undefined ? undefined : decodeSetupCode(request.setupCode);
  const wanted = code ? primaryOfCode(code) : request;
  const edits = changesToSet(wanted, config, resolver.tunnelPort());
  if (code && (code.expiresAtMs ?? Infinity) < Date.now() && !isSameAddress(wanted.url ?? "", config.remote?.url))
    throw new Failure("invalid_setup_code", "That setup code has expired. Get a new one from the Gateway.");
  // Naming the same Gateway again, without its secret or its pin, must not erase them.
  const kept = ["tlsFingerprint", ...(wanted.token || wanted.password ? [] : ["token", "password"])];
  return edits
    .filter(({ path, value }) => value !== undefined || !kept.includes(path.at(-1) ?? ""))
    .every(({ path, value }) => valueAt({ gateway: config }, path) === value);
}

export async function chooseGateway(run: Run, request: ControlRequest | undefined): Promise<Step> {
  const { state, signal } = run;
  const needsCode = request?.setupCode !== undefined && (await appStatus(run)).primary.connection.state !== "connected";
  const changes = request !== undefined && (needsCode || !isPrimaryAlready(state, request));
  if (changes) await callApp(state, "primary.set", request, { signal, timeoutMs: SET_TIMEOUT_MS });
  // After a refused SSH key the app waits for minutes. The pairing step reports how the attempt went.
  else if ((await appStatus(run)).primary.connection.state === "degraded")
    await callApp(state, "primary.reconnect", {}, { signal, timeoutMs: SET_TIMEOUT_MS }).catch(() =>
      signal.throwIfAborted(),
    );
  const detail = describePrimary(GatewayResolver.read(state.profile, state.env)) ?? "";
  return { name: "gateway", status: changes ? "changed" : "ok", detail };
}
