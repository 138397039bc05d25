import type {
  AppStatus,
  ConnectionStatus,
  ControlRequest,
  GatewayStatus,
  PrimaryStatus,
} from "../../api/control-wire.ts";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import { changesToClear, changesToSet, type PrimaryRequest, primaryOfCode } from "../../gateway/config-edits.ts";
import type { Connection } from "../../gateway/connection.ts";
import { callListener } from "../../gateway/errors.ts";
import type { LinkState } from "../../gateway/link-state.ts";
import { decodeSetupCode } from "../../gateway/setup-code.ts";
import { settlesWithin, unlessAborted } from "../../process/timer.ts";
import { editConfig } from "../../state/config/edit.ts";
import type { State } from "../../state/state.ts";
import type { Attempt } from "../attempt.ts";
import type { Identity } from "../identity.ts";
import { Hosting } from "./hosting.ts";
import { type Intent, IntentReader, type Plan } from "./intent.ts";
import { type Route, Session, type SessionOptions } from "./session.ts";

export interface PrimaryOptions {
  state: State;
  identity: Identity;
  attachOnly: boolean;
  /** See `setApprover`. */
  approver?: boolean;
  platform?: NodeJS.Platform;
}

/** "route": the earlier route must no longer be used; there may be a new one. "state": the link's state changed. */
export type PrimaryChange = { kind: "route" | "state" } | { kind: "connection"; connection: Connection };

const READER = { scopes: ["operator.read"] };
const APPROVER = { scopes: ["operator.admin"], caps: ["exec-approvals"] };
const MAX_WAIT_MS = 120_000;
/** For a caller that names no deadline: less than the 15 s that upstream's clients allow. */
const DEFAULT_WAIT_MS = 10_000;

/** The primary connection and the local Gateway. They follow openclaw.json and the settings. */
export class Primary {
  private readonly listeners = new Set<(change: PrimaryChange) => void>();
  private readonly reader: IntentReader;
  private readonly hosting: Hosting;
  /** The last that could be read, so that a broken file does not stop what is running. */
  private intent: Intent | undefined;
  private fileProblem: string | undefined;
  private session: Session | undefined;
  private beside: Session | undefined;
  /** Sessions and Gateways that are stopping. What replaces them waits for their ports. */
  private readonly retiring = new Queue();
  private approver: boolean;
  private paused = false;
  private stopped = false;

  constructor(private readonly options: PrimaryOptions) {
    const { state, attachOnly, approver = false, platform = process.platform } = options;
    this.approver = approver;
    this.reader = new IntentReader(state, () => this.refresh());
    this.hosting = new Hosting({
      state,
      attachOnly,
      platform,
      env: () => this.reader.environmentFor(this.intent?.local.url),
      rereadConfig: () => this.refresh(),
      onExit: () => (this.beside ?? this.session)?.link.reconnect(),
    });
    this.refresh();
  }

  get connection(): Connection | undefined {
    return this.session?.link.connection;
  }

  /** Undefined while there is no route. */
  get linkState(): LinkState | undefined {
    return this.session?.state;
  }

  /** The token of a setup code, while that is all that the app has for the primary. */
  get setupToken(): string | undefined {
    return this.session?.nodeOnly?.bootstrapToken;
  }

  /** Without an operator, the node's connection is the primary connection. */
  noteNodeState(state: LinkState): void {
    if (!this.session?.nodeOnly) return;
    this.session.nodeOnly.state = state;
    this.emit({ kind: "state" });
  }

  /** Whether the primary is a Gateway that the app started. */
  get hostsGateway(): boolean {
    return this.session?.destination.local !== undefined && this.hosting.owned;
  }

  /** Where the primary is and its shared secret, with its tunnel or local Gateway up. Throws when there is none. */
  async route(signal: AbortSignal): Promise<Route> {
    const { error = 'There is no primary Gateway. Run "openclaw-mac primary set".' } = this.status().connection;
    if (this.session) return this.session.route(signal);
    throw new Failure("no_primary", this.paused ? "The app is paused." : error);
  }

  /** Returns the function that removes the listener. */
  onChange(listener: (change: PrimaryChange) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The Gateway waits for a connected approver to answer, so the app is one only while it can ask the owner. */
  setApprover(approver: boolean): void {
    if (approver === this.approver) return;
    this.approver = approver;
    this.session?.link.reconnect();
  }

  /** Paused, there is no connection, no tunnel and no Gateway of ours. */
  pause(paused: boolean): void {
    this.paused = paused;
    this.refresh();
  }

  status(): PrimaryStatus {
    this.refresh();
    const description = this.intent?.description ?? { mode: "unconfigured", transport: null, url: "" };
    const localPort = this.session?.tunnel?.localPort;
    return {
      ...description,
      url: this.session?.url ?? description.url,
      tunnel: { running: localPort !== undefined, localPort },
      connection: this.connectionStatus(),
    };
  }

  localGatewayStatus(): AppStatus["localGateway"] {
    this.refresh();
    if (this.intent?.description.mode !== "remote") return undefined;
    const { wanted, port } = this.intent.local;
    const kind = this.beside?.link.state.kind;
    return { hosting: wanted, port, running: kind === "connected" || kind === "pairing" || kind === "unauthorized" };
  }

  hostedEntry(): GatewayStatus | undefined {
    this.refresh();
    const { beside: plan, local } = this.intent ?? {};
    if (!plan || !local) return undefined;
    const entry = { kind: "local", id: "local", name: "This Mac", url: local.url } as const;
    if ("problem" in plan)
      return { ...entry, auth: "unavailable", connection: { state: "unavailable", error: plan.problem } };
    const { state, ...details } = this.beside?.status() ?? {};
    return {
      ...entry,
      auth: plan.auth.password && !plan.auth.token ? "password" : "token",
      connection: { state: state === "connected" ? state : "disconnected", ...details },
    };
  }

  async set({ setupCode, ...given }: ControlRequest, attempt: Attempt): Promise<PrimaryStatus> {
    const request = setupCode === undefined ? given : await this.takeCode(setupCode, attempt.signal);
    const { profile, env } = this.options.state;
    await editConfig(profile, env, () => {
      const resolver = this.reader.resolver();
      return changesToSet(request, resolver.config, resolver.tunnelPort());
    });
    return this.reconnect(attempt);
  }

  /** Connects afresh, however long the wait after a failure would still be, and waits for the first outcome. */
  async reconnect(attempt: Attempt): Promise<PrimaryStatus> {
    this.hosting.gateway?.startWithoutDelay();
    this.refresh({ redial: true });
    const chosen = this.intent?.description;
    await this.firstOutcome(attempt);
    const status = this.status();
    if (Bun.deepEquals(chosen, this.intent?.description)) return status;
    throw new Failure("superseded", 'The primary was changed again meanwhile. Run "openclaw-mac primary show".');
  }

  async clear(): Promise<PrimaryStatus> {
    const { profile, env } = this.options.state;
    await editConfig(profile, env, changesToClear);
    this.refresh();
    await this.retiring.idle();
    return this.status();
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.reader.close();
    const sessions = [this.session?.stop(), this.beside?.stop()];
    this.session = this.beside = undefined;
    this.emit({ kind: "route" });
    await Promise.all([...sessions, this.hosting.stop(), this.retiring.idle()]);
  }

  private async takeCode(text: string, signal: AbortSignal): Promise<PrimaryRequest> {
    const { settleSetupCode } = await import("../../gateway/dial/invitation.ts");
    const code = decodeSetupCode(await settleSetupCode(text, this.reader.resolver(), signal));
    const request = primaryOfCode(code);
    await (await this.options.identity.device()).saveSetupToken(request.url, code.bootstrapToken);
    return request;
  }

  private connectionStatus(): ConnectionStatus {
    const plan = this.intent?.primary;
    const error = this.fileProblem ?? (plan && "problem" in plan ? plan.problem : undefined);
    if (error && !this.paused) return { state: "degraded", error };
    return this.session?.status() ?? { state: "disconnected" };
  }

  private async firstOutcome({ signal, patienceMs }: Attempt): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const look = (): void => {
      if (this.connectionStatus().state !== "connecting") resolve();
    };
    const stopLooking = this.onChange(look);
    look();
    const limitMs = Number.isFinite(patienceMs) ? Math.min(patienceMs, MAX_WAIT_MS) : DEFAULT_WAIT_MS;
    await settlesWithin(unlessAborted(promise, signal), limitMs);
    stopLooking();
  }

  /** Makes what runs match the files. While they are unchanged it costs a `stat` of each. */
  private refresh({ redial = false } = {}): void {
    if (this.stopped) return;
    try {
      const intent = this.reader.read();
      if (!Bun.deepEquals(intent, this.intent)) this.hosting.gateway?.forgetFailures();
      this.intent = intent;
      this.fileProblem = undefined;
    } catch (error) {
      if (messageOf(error) !== this.fileProblem) log.warn(messageOf(error));
      this.fileProblem = messageOf(error);
    }
    if (!this.intent) return;
    const { primary, beside, local } = this.intent;
    const previous = this.session;
    this.session = this.keptFor(redial ? undefined : primary, this.session);
    this.beside = this.keptFor(beside, this.beside);
    this.hosting.want(local.wanted && !this.paused ? local.port : undefined, this.retiring);
    this.beside ??= this.open(beside, { name: "Local Gateway", operator: () => READER });
    this.session ??= this.open(primary, {
      name: "Primary",
      operator: () => (this.approver ? APPROVER : READER),
      onConnection: (connection) => this.emit({ kind: "connection", connection }),
      onState: () => this.emit({ kind: "state" }),
    });
    if (this.session !== previous) this.emit({ kind: "route" });
  }

  private keptFor(plan: Plan | undefined, session: Session | undefined): Session | undefined {
    if (!session || (!this.paused && Bun.deepEquals(plan, session.destination))) return session;
    const stopped = Promise.allSettled([session.stop()]);
    void this.retiring.run(() => stopped);
    return undefined;
  }

  private open(
    plan: Plan | undefined,
    role: Pick<SessionOptions, "name" | "operator" | "onConnection" | "onState">,
  ): Session | undefined {
    if (!plan || "problem" in plan || this.paused) return undefined;
    return new Session(plan, {
      ...role,
      identity: this.options.identity,
      env: this.reader.environmentFor(undefined),
      after: this.retiring.idle(),
      ensureLocal: async () => this.hosting.gateway?.ensure(),
    });
  }

  private emit(change: PrimaryChange): void {
    for (const listener of this.listeners) callListener("follow a change of the primary", () => listener(change));
  }
}
