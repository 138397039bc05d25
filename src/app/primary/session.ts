import { once } from "node:events";
import type { ConnectionStatus } from "../../api/control-wire.ts";
import { Failure } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { Connection } from "../../gateway/connection.ts";
import { GatewayLink, type LinkTarget } from "../../gateway/link.ts";
import { describeLinkState, type LinkState } from "../../gateway/link-state.ts";
import { type OperatorRequest, operatorParams } from "../../gateway/protocol.ts";
import { type Destination, pinnedEndpoint } from "../../gateway/resolver.ts";
import { RETRY_DELAYS } from "../../gateway/retry.ts";
import { Tunnel } from "../../gateway/ssh/tunnel.ts";
import { addressOf, formatGatewayUrl, shownUrl } from "../../gateway/url.ts";
import { unlessAborted } from "../../process/timer.ts";
import type { Environment } from "../../state/profile.ts";
import type { Identity } from "../identity.ts";

/** A local Gateway reads an edited secret a moment after we do. */
const LOCAL_RETRY_DELAYS = { ...RETRY_DELAYS, refusedMs: 5000 };

export type Route = Pick<Destination, "endpoint" | "auth">;

export interface SessionOptions {
  /** For the log. */
  name: string;
  identity: Identity;
  env: Environment;
  /** Resolves once earlier sessions and Gateways have freed their ports. */
  after: Promise<unknown>;
  operator(): OperatorRequest;
  ensureLocal(): Promise<void>;
  onConnection?(connection: Connection): void;
  onState?(): void;
}

/** The operator connection to one destination, with its tunnel. It keeps trying until it is stopped. */
export class Session {
  readonly link: GatewayLink;
  readonly tunnel: Tunnel | undefined;
  /** Set while the app is only a node. The node's link then stands in for the operator's. */
  nodeOnly: { bootstrapToken: string; state: LinkState } | undefined;
  private readonly retiring = new AbortController();
  private lastNotice = "";

  constructor(
    readonly destination: Destination,
    private readonly options: SessionOptions,
  ) {
    this.tunnel = destination.ssh && new Tunnel({ ...destination.ssh, env: options.env });
    this.link = new GatewayLink({
      signal: this.retiring.signal,
      retryDelays: destination.local && LOCAL_RETRY_DELAYS,
      target: (signal) => this.target(signal),
      onConnection: options.onConnection,
      onState: (state) => {
        if (this.retiring.signal.aborted) return;
        const notice = describeLinkState(state);
        if (notice !== this.lastNotice) log.info(`${options.name}: ${notice}`);
        this.lastNotice = notice;
        options.onState?.();
      },
    });
  }

  get url(): string {
    return shownUrl(this.urlAt(this.tunnel?.localPort));
  }

  get state(): LinkState {
    return this.nodeOnly?.state ?? this.link.state;
  }

  status(): ConnectionStatus {
    const { state } = this;
    if (state.kind === "connected") return { state: "connected", gatewayVersion: state.version };
    if (state.kind === "stopped") return { state: "disconnected" };
    if (state.kind === "connecting" || (state.kind === "failed" && state.error.code === "gateway_starting"))
      return { state: "connecting" };
    return { state: "degraded", error: describeLinkState(state) };
  }

  /** Makes the destination reachable, by starting its tunnel or its Gateway. */
  async route(caller: AbortSignal): Promise<Route> {
    const signal = AbortSignal.any([caller, this.retiring.signal]);
    const { auth, ambient, local, ssh } = this.destination;
    await unlessAborted(this.options.after, signal);
    signal.throwIfAborted();
    if (local) await unlessAborted(this.options.ensureLocal(), signal);
    const url = this.urlAt(await this.tunnel?.ensure(signal));
    const hasSecret = !ambient && (auth.token || auth.password);
    if (!(hasSecret || local || ssh)) await unlessAborted(this.lookForSetupCode(url), signal);
    signal.throwIfAborted();
    return { endpoint: { ...pinnedEndpoint(this.destination), url }, auth };
  }

  async stop(): Promise<void> {
    this.retiring.abort(new Failure("superseded", "The primary Gateway has changed."));
    await Promise.all([this.link.done, this.tunnel?.stop()]);
  }

  private async target(signal: AbortSignal): Promise<LinkTarget> {
    const route = await this.route(signal);
    if (this.nodeOnly) {
      // A setup code admits a node and no operator, and the Gateway locks out those who keep trying.
      if (!signal.aborted) await once(signal, "abort");
      signal.throwIfAborted();
    }
    const device = await unlessAborted(this.options.identity.device(), signal);
    return { ...route, device, params: operatorParams(this.options.operator()) };
  }

  private async lookForSetupCode(url: string): Promise<void> {
    const bootstrapToken = await (await this.options.identity.device()).setupToken(url);
    if (!bootstrapToken || this.nodeOnly) return;
    this.nodeOnly = { bootstrapToken, state: { kind: "connecting" } };
    this.options.onState?.();
  }

  private urlAt(port: number | undefined): string {
    const { url } = this.destination.endpoint;
    return port === undefined ? url : formatGatewayUrl({ ...addressOf(new URL(url)), port });
  }
}
