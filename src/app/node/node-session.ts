import { EventEmitter, once } from "node:events";
import type { NodeStatus } from "../../api/admin-wire.ts";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import { isRecord } from "../../base/schema.ts";
import { isOlderRelease, UPSTREAM_VERSION } from "../../base/version.ts";
import type { CommandTable } from "../../commands/table.ts";
import type { Connection } from "../../gateway/connection.ts";
import type { Device } from "../../gateway/identity.ts";
import { GatewayLink, type LinkTarget } from "../../gateway/link.ts";
import { describeLinkState } from "../../gateway/link-state.ts";
import type { ConnectParams } from "../../gateway/protocol.ts";
import { RETRY_DELAYS, step } from "../../gateway/retry.ts";
import { Dispatcher } from "../../node/dispatcher.ts";
import type { Primary } from "../primary/primary.ts";
import type { Route } from "../primary/session.ts";
import { approveOwn, type Pairing, pairingOf, pairingWithoutOperator } from "./pairing.ts";

export interface NodeSessionOptions {
  primary: Primary;
  commands: CommandTable;
  device(): Promise<Device>;
  declare(): Promise<ConnectParams>;
  /** Resolves once the session before this one has ended, with its calls. */
  after: Promise<unknown>;
  onStatus(): void;
}

/** The app's node on one route to the primary. */
export class NodeSession {
  private readonly link: GatewayLink;
  private readonly dispatcher: Dispatcher;
  private readonly retiring = new AbortController();
  private readonly operatorEvents = new EventEmitter();
  private dialled: { route: Route; id: string; params: ConnectParams } | undefined;
  private id: string | undefined;
  private yielding = false;
  private pairing: Pairing | undefined;
  /** True at first, since an approval can come between the first hello and the first look at the pairing. */
  private helloMayPredateApproval = true;
  private readonly reviews = new Queue();
  private recheck: { timer: Timer; count: number } | undefined;
  private logged: string[] = [];

  constructor(private readonly options: NodeSessionOptions) {
    this.dispatcher = new Dispatcher(options.commands);
    this.link = new GatewayLink({
      signal: this.retiring.signal,
      target: (signal) => this.target(signal),
      onConnection: (connection) => this.attach(connection),
      onState: (state) => {
        if (!this.retiring.signal.aborted) options.primary.noteNodeState(state);
        void this.review();
      },
    });
  }

  /** Reconnects if the declaration has changed, once no call is running. A withdrawn command ends at once. */
  async refresh(): Promise<void> {
    const { dialled } = this;
    if (!dialled) return;
    const params = await this.options.declare();
    if (Bun.deepEquals(params, dialled.params)) return;
    for (const name of dialled.params.commands ?? [])
      if (!params.commands?.includes(name)) this.dispatcher.withdraw(name);
    await this.dispatcher.drain();
    if (dialled === this.dialled) this.redial();
  }

  /** The state of the primary's operator has changed. Once it has `connected`, the way is open for the node too. */
  onOperator(connected: boolean): void {
    this.operatorEvents.emit("change");
    if (connected) this.link.skipWait();
    void this.review();
  }

  status(): NodeStatus {
    const { primary } = this.options;
    const operator = primary.linkState;
    // A pairing request of the operator's has replaced the node's.
    const behindOperator = this.yielding || (this.link.state.kind === "pairing" && operator?.kind === "pairing");
    const state = (behindOperator && operator?.kind !== "connected" && operator) || this.link.state;
    const commands = this.dialled?.params.commands ?? [];
    const known = { id: this.id, commands, dropped: [], advice: [], ...(primary.setupToken && { nodeOnly: true }) };
    switch (state.kind) {
      case "stopped":
        return { ...known, state: "disconnected" };
      case "connecting":
        return { ...known, state: "connecting" };
      case "pairing":
        return { ...known, state: "pairing", approveCommand: state.approveCommand, advice: [describeLinkState(state)] };
      case "connected": {
        if (!this.pairing) return { ...known, state: "connecting" };
        const upgrade = operator?.kind === "pairing" && { approveCommand: operator.approveCommand };
        const pairing = { ...this.pairing, ...upgrade };
        const { admitted, ...details } = pairing;
        return { ...known, ...details, state: admitted ? "connected" : "pairing", advice: adviceOn(pairing) };
      }
      default: {
        const nextAttemptAt = new Date(state.nextAttemptAt).toISOString();
        return { ...known, state: "degraded", error: state.error.message, nextAttemptAt };
      }
    }
  }

  async stop(): Promise<void> {
    this.retiring.abort();
    clearTimeout(this.recheck?.timer);
    await this.link.done;
    await this.dispatcher.drain();
  }

  private redial(): void {
    this.dialled = undefined;
    this.link.reconnect();
  }

  private async target(signal: AbortSignal): Promise<LinkTarget> {
    await this.options.after;
    const { primary } = this.options;
    const device = await this.options.device();
    let route = await primary.route(signal);
    const { farEnd, url } = route.endpoint;
    const paired = this.link.state.kind !== "pairing" && (await device.token(farEnd ?? url, "node"));
    if (!paired && this.operatorMayAsk()) {
      await this.yieldToOperator(signal);
      route = await primary.route(signal);
    }
    const params = await this.options.declare();
    signal.throwIfAborted();
    this.dialled = { route, id: device.id, params };
    this.id = device.id;
    return { ...route, auth: { ...route.auth, bootstrapToken: primary.setupToken }, device, params };
  }

  private operatorMayAsk(): boolean {
    const { linkState, setupToken, connection } = this.options.primary;
    return !setupToken && !connection && (linkState?.kind === "connecting" || linkState?.kind === "pairing");
  }

  /** The two share a key. Both asking to be paired, each would replace the other's request, and with it the id. */
  private async yieldToOperator(signal: AbortSignal): Promise<void> {
    this.yielding = true;
    try {
      void this.review();
      while (this.operatorMayAsk()) await once(this.operatorEvents, "change", { signal });
    } finally {
      this.yielding = false;
    }
  }

  private attach(connection: Connection): void {
    if (!this.dialled) return;
    const { route, params } = this.dialled;
    this.pairing = undefined;
    this.dispatcher.attach(connection, route.endpoint, params.commands);
    connection.onEvent((event, payload) => {
      if (event !== "node.pair.resolved") return;
      const approved = isRecord(payload) && payload.decision === "approved";
      if (!(approved && this.redialsForCanvas(connection, params))) void this.review();
    });
  }

  /** After an approval. The Gateway hands out the canvas's address only in the hello of a node that is already approved. */
  private redialsForCanvas(connection: Connection, { caps }: ConnectParams): boolean {
    this.helloMayPredateApproval = false;
    if (!caps?.includes("canvas") || connection.hello.pluginSurfaceUrls?.canvas) return false;
    void this.dispatcher.drain().then(() => connection.signal.aborted || this.redial());
    return true;
  }

  /** Learns what the Gateway waits for, grants it if the Gateway is ours, and logs what is new. */
  review(): Promise<void> {
    return this.reviews.run(async () => {
      const { connection } = this.link;
      await this.settleWithGateway().catch((error: unknown) => {
        if (this.retiring.signal.aborted || connection !== this.link.connection) return;
        log.warn(`Node: could not check its pairing with the Gateway: ${messageOf(error)}`);
        this.pairing ??= { admitted: true, dropped: [] };
      });
      this.options.onStatus();
      const { state, id, error, advice } = this.status();
      // The primary logs its own failures.
      const { connection: operator, setupToken } = this.options.primary;
      if (state === "connecting" || !(operator || setupToken || this.link.connection) || this.retiring.signal.aborted)
        return;
      const failure = error ? [error] : [];
      const notices = [...(state === "connected" ? [`Serving as ${id}.`] : failure), ...advice];
      for (const notice of notices) if (!this.logged.includes(notice)) log.info(`Node: ${notice}`);
      this.logged = notices;
    });
  }

  private async settleWithGateway(): Promise<void> {
    const { dialled, link, retiring } = this;
    const { primary } = this.options;
    const { connection, state } = link;
    if (retiring.signal.aborted) return;
    if (state.kind === "pairing" || primary.linkState?.kind === "pairing") {
      this.id = (await this.options.device()).id;
      const route = primary.hostsGateway && (await primary.route(retiring.signal));
      if (route && (await approveOwn("device", this.id, route, retiring.signal)) && !connection) return this.redial();
    }
    // An operator learns more than the node can, so its first outcome is worth waiting for.
    if (!dialled || !connection || (!primary.connection && primary.linkState?.kind === "connecting")) return;
    const { route, id, params } = dialled;
    const pairing = await (primary.connection
      ? pairingOf(primary.connection, id, params.commands ?? [])
      : pairingWithoutOperator(connection));
    if (connection !== link.connection) return;
    this.recheckIf(pairing.approveCommand !== undefined && !announcesApprovals(connection));
    if (pairing.approveCommand) this.helloMayPredateApproval = true;
    // An approval during a handshake, or by an older Gateway, is not announced to us.
    else if (this.helloMayPredateApproval && this.redialsForCanvas(connection, params)) return;
    // The Gateway announces the approval, which brings on the next review.
    if (pairing.approveCommand && primary.hostsGateway && (await approveOwn("node", id, route, retiring.signal)))
      return;
    this.pairing = pairing;
  }

  private recheckIf(needed: boolean): void {
    const { timer, count = 0 } = this.recheck ?? {};
    clearTimeout(timer);
    this.recheck = needed
      ? { timer: setTimeout(() => this.review(), step(RETRY_DELAYS.pairingMs, count)), count: count + 1 }
      : undefined;
  }
}

/** 2026.7.35 tells only an administrator. */
function announcesApprovals({ hello }: Connection): boolean {
  return !isOlderRelease(hello.server.version, UPSTREAM_VERSION);
}

function adviceOn({ admitted, approveCommand, dropped }: Pairing): string[] {
  const what = admitted ? "New commands or permissions wait" : "Its commands wait";
  return [
    approveCommand && `${what} for approval. On the Gateway's machine, run: ${approveCommand}`,
    dropped.length > 0 &&
      `The Gateway's policy drops ${dropped.join(", ")}. To allow one, list it in gateway.nodes.commands.allow, and not in gateway.nodes.commands.deny, in the Gateway's openclaw.json; then restart the app.`,
  ].filter((line) => typeof line === "string");
}
