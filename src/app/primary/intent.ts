import type * as z from "zod/mini";
import type { PrimaryStatus } from "../../api/control-wire.ts";
import { messageOf } from "../../base/failure.ts";
import { type Destination, GatewayResolver, type Mode } from "../../gateway/resolver.ts";
import { remoteTransport, shownUrl } from "../../gateway/url.ts";
import { gatewayConfigSchema, gatewayMode } from "../../state/config/gateway.ts";
import { secretFromEnvironment } from "../../state/config/gateway-secret.ts";
import { configReader } from "../../state/config/reader.ts";
import { readText } from "../../state/files/text.ts";
import { FileWatcher } from "../../state/files/watcher.ts";
import type { Environment } from "../../state/profile.ts";
import type { Settings } from "../../state/settings.ts";
import type { State } from "../../state/state.ts";

/** A destination, or why the files name none that can be used. */
export type Plan = Destination | { problem: string };

/** What openclaw.json and the settings ask for. */
export interface Intent {
  description: Pick<PrimaryStatus, "mode" | "transport" | "url" | "sshTarget" | "remotePort">;
  primary?: Plan;
  /** The local Gateway beside a remote primary. */
  beside?: Plan;
  local: { port: number; url: string; wanted: boolean; command: Settings["gateway.command"] };
}

/** Reads the intent, and tells when a file that it came from has changed. */
export class IntentReader {
  private readonly watcher: FileWatcher;
  private readonly stopFollowingSettings: () => void;
  private readonly config: () => z.infer<typeof gatewayConfigSchema>;
  /** The environment's secret was meant for the first primary, and goes to no other Gateway. */
  private firstAddress: string | undefined;
  /** The same for the Access service token, which only a remote wss:// Gateway can be meant for. */
  private firstSecureOrigin: string | undefined;

  constructor(
    private readonly state: State,
    onChange: () => void,
  ) {
    this.watcher = new FileWatcher(onChange);
    this.stopFollowingSettings = state.settings.onChange(onChange);
    this.config = configReader(state.profile, state.env, gatewayConfigSchema, this.readWatched);
  }

  /** Throws while a file is broken, as `read` does. */
  resolver(): GatewayResolver {
    const { profile, env, settings } = this.state;
    return new GatewayResolver(this.config(), {
      profile,
      env,
      read: this.readWatched,
      hostWithRemote: settings.current()["gateway.hostWithRemote"],
      withholds: (credential, address) => {
        if (credential === "secret") return address !== this.firstAddress;
        this.firstSecureOrigin ??= address;
        return address !== this.firstSecureOrigin;
      },
    });
  }

  read(): Intent {
    const resolver = this.resolver();
    const mode = gatewayMode(resolver.config);
    const transport = mode === "remote" ? remoteTransport(resolver.config) : null;
    const { url, sshTarget, remotePort } = resolver.config.remote ?? {};
    const shown = { unconfigured: "", local: resolver.localUrl(), remote: shownUrl(url) }[mode];
    const hostsBeside = mode === "remote" && resolver.hostWithRemote;
    return {
      description: { mode, transport, url: shown, ...(transport === "ssh" && { sshTarget, remotePort }) },
      primary: mode === "unconfigured" ? undefined : this.plan(resolver, mode),
      beside: hostsBeside ? this.plan(resolver, "local") : undefined,
      local: {
        port: resolver.localPort,
        url: resolver.localUrl(),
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
    this.stopFollowingSettings();
  }

  private plan(resolver: GatewayResolver, mode: Mode): Plan {
    try {
      return resolver.configured(mode, (address) => {
        this.firstAddress ??= address;
        return address === this.firstAddress ? secretFromEnvironment(this.state.env) : undefined;
      });
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }

  private readonly readWatched = (path: string): string | undefined => {
    this.watcher.add(path);
    return readText(path);
  };
}
