import type * as z from "zod/mini";
import {
  type Description,
  describePrimary,
  localPlan,
  localUrl,
  type Plan,
  type PlanSources,
  remotePlan,
} from "../../gateway/resolver.ts";
import { type GatewayConfig, gatewayConfigSchema, localGatewayPort } from "../../state/config/gateway.ts";
import { secretFromEnvironment } from "../../state/config/gateway-secret.ts";
import { configReader } from "../../state/config/reader.ts";
import { readText } from "../../state/files/text.ts";
import { FileWatcher } from "../../state/files/watcher.ts";
import type { Environment } from "../../state/profile.ts";
import type { Settings } from "../../state/settings.ts";
import type { State } from "../../state/state.ts";

/** What openclaw.json and the settings ask for. */
export interface Intent {
  description: Description;
  primary?: Plan;
  /** The local Gateway beside a remote primary. */
  beside?: Plan;
  local: { port: number; url: string; wanted: boolean; command: Settings["gateway.command"] };
}

/** Reads the intent, and tells when a file that it came from has changed. */
export class IntentReader {
  private readonly watcher: FileWatcher;
  private readonly config: () => z.infer<typeof gatewayConfigSchema>;
  /** The environment's secret was meant for the first primary, and goes to no other Gateway. */
  private firstAddress: string | undefined;

  constructor(
    private readonly state: State,
    onChange: () => void,
  ) {
    this.watcher = new FileWatcher(onChange);
    this.watcher.add(state.settings.path);
    this.config = configReader(state.profile, state.env, gatewayConfigSchema, this.readWatched);
  }

  /** Throws while a file is broken, as `read` does. */
  current(): { gateway: GatewayConfig; sources: PlanSources } {
    const { profile, env, settings } = this.state;
    const { gateway, secrets } = this.config();
    const sources: PlanSources = {
      profile,
      env,
      providers: secrets?.providers,
      read: this.readWatched,
      hostWithRemote: settings.current()["gateway.hostWithRemote"],
      override: (address) => {
        this.firstAddress ??= address;
        return address === this.firstAddress ? secretFromEnvironment(env) : undefined;
      },
    };
    return { gateway, sources };
  }

  read(): Intent {
    const { gateway, sources } = this.current();
    const description = describePrimary(gateway, sources);
    const { mode } = description;
    const hostsBeside = mode === "remote" && sources.hostWithRemote;
    return {
      description,
      primary: mode === "unconfigured" ? undefined : (mode === "local" ? localPlan : remotePlan)(gateway, sources),
      beside: hostsBeside ? localPlan(gateway, sources) : undefined,
      local: {
        port: localGatewayPort(gateway, sources.profile, sources.env),
        url: localUrl(gateway, sources),
        wanted: mode === "local" || hostsBeside,
        command: this.state.settings.current()["gateway.command"],
      },
    };
  }

  /** The app's environment, less a secret that is not meant for this address. */
  environmentFor(address: string | undefined): Environment {
    const { OPENCLAW_GATEWAY_TOKEN: _token, OPENCLAW_GATEWAY_PASSWORD: _password, ...rest } = this.state.env;
    return address !== undefined && address === this.firstAddress ? this.state.env : rest;
  }

  close(): void {
    this.watcher.close();
  }

  private readonly readWatched = (path: string): string | undefined => {
    this.watcher.add(path);
    return readText(path);
  };
}
