import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import type { Queue } from "../../base/queue.ts";
import { GatewayResolver } from "../../gateway/resolver.ts";
import { editConfig } from "../../state/config/edit.ts";
import { secretFromDotEnv } from "../../state/config/gateway-secret.ts";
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
  /** Before each start, since a token may just have been written. */
  rereadConfig(): void;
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

  /** Wants a Gateway on this port, or none. The one that is no longer wanted is stopped through `retiring`. */
  want(port: number | undefined, retiring: Queue): void {
    const previous = this.current;
    if (previous && previous.port === port) return;
    // A service that an earlier run installed serves again if it is still wanted.
    const unwanted = port === undefined || previous?.port !== undefined;
    const closed = previous?.gateway?.close();
    const freed = retiring
      .run(async () => {
        await closed;
        if (unwanted) await this.runner?.remove();
      })
      .catch((error: unknown) => log.warn(`Could not stop the local Gateway: ${messageOf(error)}`));
    const { runner, options } = this;
    const beforeStart = (): Promise<void> => this.createTokenIfNone();
    const gateway = port
      ? new LocalGateway({ port, runner, after: freed, beforeStart, onExit: options.onExit })
      : undefined;
    this.current = { port, gateway };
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

  private async createTokenIfNone(): Promise<void> {
    // Throws when there is no program, and then nothing should be written.
    gatewayCall(this.program(), []);
    const { profile } = this.options.state;
    const env = this.options.env();
    await editConfig(profile, env, () => {
      const { mode = "token", token, password } = GatewayResolver.read(profile, env).config.auth ?? {};
      const given = [
        token,
        password,
        env.OPENCLAW_GATEWAY_TOKEN,
        env.OPENCLAW_GATEWAY_PASSWORD,
        secretFromDotEnv({ profile, env }),
      ];
      if (mode !== "token" || given.some((value) => (typeof value === "string" ? value.trim() : value))) return [];
      return [
        { path: ["gateway", "auth", "mode"], value: "token" },
        { path: ["gateway", "auth", "token"], value: crypto.getRandomValues(Buffer.alloc(24)).toString("hex") },
      ];
    });
    this.options.rereadConfig();
  }
}
