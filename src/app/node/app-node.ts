import type { NodeStatus } from "../../api/admin-wire.ts";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { CommandTable } from "../../commands/table.ts";
import type { Permissions } from "../../desktop/desktop.ts";
import type { Judge } from "../../exec/judge.ts";
import type { AgentExec } from "../../gateway/agent-exec.ts";
import type { Device } from "../../gateway/identity.ts";
import { type ConnectParams, PLATFORM } from "../../gateway/protocol.ts";
import { nodeDeclaration } from "../../node/declaration.ts";
import { appNodeName } from "../../node/host-settings.ts";
import type { Identity } from "../identity.ts";
import type { Primary } from "../primary/primary.ts";
import { NodeSession } from "./node-session.ts";

export interface AppNodeOptions {
  judge: Judge;
  identity: Identity;
  primary: Primary;
  commands: CommandTable;
  /** Absent without a desktop. */
  permissions: Permissions | undefined;
}

/** The app as a node of its primary Gateway. It follows the primary, the settings and the permissions. */
export class AppNode {
  private readonly following = new DisposableStack();
  private stopWatchingPermissions: (() => void) | undefined;
  private readonly listeners = new Set<() => void>();
  private session: NodeSession | undefined;
  private retired: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: AppNodeOptions) {
    const stopFollowing = options.primary.onChange(({ kind }) => {
      if (kind === "route") this.follow();
      else this.session?.onOperator(kind === "connection");
    });
    this.following.defer(stopFollowing);
    this.following.defer(options.judge.state.settings.onChange(() => this.onSettings()));
    this.onSettings();
    this.follow();
  }

  /** The same key as the app's operator, because the Gateway shows a reader only its own device's request id. */
  readonly device = (): Promise<Device> => this.options.identity.device();

  status(): NodeStatus {
    return this.session?.status() ?? { state: "disconnected", commands: [], dropped: [], advice: [] };
  }

  /** Where the primary's agent runs its commands. Undefined unless the app is connected as an operator. */
  async agentExec(signal: AbortSignal): Promise<AgentExec | undefined> {
    const { connection } = this.options.primary;
    if (!connection) return undefined;
    const { readAgentExec } = await import("../../gateway/agent-exec.ts");
    return readAgentExec(connection, (await this.device()).id, signal);
  }

  /** Calls back when `status` may give a new answer. Returns the function that stops it. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Reconnects if the commands on offer or the permissions have changed. */
  readonly refresh = (): void => {
    this.session?.refresh().catch((error: unknown) => log.debug(`Node: keeping its declaration: ${messageOf(error)}`));
  };

  async stop(): Promise<void> {
    this.following.dispose();
    this.stopWatchingPermissions?.();
    await Promise.all([this.retired, this.session?.stop()]);
  }

  private follow(): void {
    const { primary, commands } = this.options;
    this.retired = Promise.all([this.retired, this.session?.stop()]).then(() => {});
    this.session =
      primary.linkState &&
      new NodeSession({
        primary,
        commands,
        device: this.device,
        declare: () => this.declare(),
        after: this.retired,
        onStatus: () => {
          for (const listener of this.listeners) listener();
        },
      });
  }

  private onSettings(): void {
    this.stopWatchingPermissions?.();
    this.stopWatchingPermissions = undefined;
    try {
      // What is worth watching depends on the settings.
      this.stopWatchingPermissions = this.options.permissions?.watch(this.refresh);
    } catch (error) {
      log.warn(`Not watching the permissions: ${messageOf(error)}`);
    }
    this.refresh();
  }

  private async declare(): Promise<ConnectParams> {
    const { commands, judge } = this.options;
    const permissions = await this.options.permissions?.check();
    const params = nodeDeclaration(appNodeName(judge.state.profile), commands.offered(), judge.searchPath());
    const id = PLATFORM.platform === "macos" ? "openclaw-macos" : params.client.id;
    return { ...params, client: { ...params.client, id }, permissions };
  }
}
