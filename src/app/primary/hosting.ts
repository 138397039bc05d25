import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { editConfig } from "../../state/config/edit.ts";
import { gatewayConfigSchema } from "../../state/config/gateway.ts";
import { configReader } from "../../state/config/reader.ts";
import type { Environment } from "../../state/profile.ts";
import type { State } from "../../state/state.ts";
import { ChildRunner } from "./child-runner.ts";
import { LaunchdRunner } from "./launchd-runner.ts";
import { LocalGateway } from "./local-gateway.ts";
import { type GatewayProgram, gatewayCall, type Runner } from "./runner.ts";

export interface HostingOptions {
  state: State;
  attachOnly: boolean;
  platform: NodeJS.Platform;
  /** The environment that a Gateway of ours gets. */
  env(): Environment;
  onTokenCreated(): void;
  onExit(): void;
}

/** Whether, and on which port, a local Gateway is kept running. It outlasts the connections to it. */
export class Hosting {
  private readonly quitting = new AbortController();
  private readonly runner: Runner | undefined;
  private current: { port: number | undefined; gateway?: LocalGateway } | undefined;

  constructor(private readonly options: HostingOptions) {
    const { state, attachOnly, platform } = options;
    if (attachOnly) return;
    this.runner =
      platform === "darwin"
        ? new LaunchdRunner(state.profile, this.program, this.quitting.signal)
        : new ChildRunner(this.program);
  }

  get gateway(): LocalGateway | undefined {
    return this.current?.gateway;
  }

  get owned(): boolean {
    return this.runner?.owned ?? false;
  }

  /** Wants a Gateway on this port, or none. Resolves once `after` has, and a Gateway that is not wanted is gone. */
  want(port: number | undefined, after: Promise<unknown>): Promise<unknown> {
    const previous = this.current;
    if (previous && previous.port === port) return after;
    // A service that an earlier run installed serves again if it is still wanted.
    const unwanted = port === undefined || previous?.port !== undefined;
    const freed = Promise.all([after, previous?.gateway?.close()])
      .then(() => (unwanted ? this.runner?.remove() : undefined))
      .catch((error: unknown) => log.warn(`Could not stop the local Gateway: ${messageOf(error)}`));
    const { runner, options } = this;
    const beforeStart = (): void => this.createTokenIfNone();
    const gateway = port
      ? new LocalGateway({ port, runner, after: freed, beforeStart, onExit: options.onExit })
      : undefined;
    this.current = { port, gateway };
    return freed;
  }

  async stop(): Promise<void> {
    this.quitting.abort();
    await this.gateway?.close();
    await this.runner?.leave();
  }

  private readonly program = (): GatewayProgram => {
    const { profile, settings } = this.options.state;
    const { "gateway.command": command, "exec.path": searchPath } = settings.current();
    return { profile, env: this.options.env(), command, searchPath };
  };

  private createTokenIfNone(): void {
    // Throws when there is no program, and then nothing should be written.
    gatewayCall(this.program(), []);
    const { profile } = this.options.state;
    const env = this.options.env();
    const { mode = "token", token, password } = configReader(profile, env, gatewayConfigSchema)().gateway.auth ?? {};
    const given = [token, password, env.OPENCLAW_GATEWAY_TOKEN, env.OPENCLAW_GATEWAY_PASSWORD];
    if (mode !== "token" || given.some((value) => (typeof value === "string" ? value.trim() : value))) return;
    editConfig(profile, env, () => [
      { path: ["gateway", "auth", "mode"], value: "token" },
      { path: ["gateway", "auth", "token"], value: crypto.getRandomValues(Buffer.alloc(24)).toString("hex") },
    ]);
    this.options.onTokenCreated();
  }
}
