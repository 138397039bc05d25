// Which node the host is: one of our own, or the one that upstream's host was in this state directory.

import { existsSync, readdirSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { Device } from "../gateway/identity.ts";
import { DEFAULT_GATEWAY_PORT, formatGatewayUrl } from "../gateway/url.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { openSecretStore, type SecretStore } from "../state/secrets.ts";
import {
  defaultHostName,
  type HostRecord,
  type HostSettings,
  readHostRecord,
  writeHostRecord,
} from "./host-settings.ts";
import { readUpstreamHost, type UpstreamHost } from "./upstream-host.ts";

const DEVICE = "node-host";
const KEY = `device-key.${DEVICE}`;

export class HostIdentity {
  private constructor(
    private readonly profile: Profile,
    private readonly secrets: SecretStore,
    private readonly record: HostRecord,
    /** Present if we are that node. */
    private readonly upstream: UpstreamHost | undefined,
  ) {}

  /** Stores nothing. */
  static async read(profile: Profile, env: Environment): Promise<HostIdentity> {
    // Never the Keychain: nobody is there to answer its dialog.
    const secrets = openSecretStore("file", profile);
    const paired = holdsToken(profile);
    // A node that was paired without a record was known by the computer's name, and a Gateway's config may use it.
    const stored: HostRecord = readHostRecord(profile) ?? {
      settings: { displayName: paired ? hostname() : defaultHostName() },
    };
    const record = { ...stored, paired: stored.paired || paired };
    const look = (): Promise<UpstreamHost | undefined> =>
      readUpstreamHost(profile, env).catch((error: unknown) => {
        if (!record.upstream) throw error;
        log.warn(`${messageOf(error)} Going on with what was taken over earlier.`);
        return undefined;
      });
    const found = record.paired && !record.upstream ? undefined : await look();
    const key = await secrets.get(KEY);
    const isThatNode = found && (key === undefined || key === found.key || (!record.paired && found.token));
    return new HostIdentity(profile, secrets, record, isThatNode ? found : undefined);
  }

  get isUpstreams(): boolean {
    return this.upstream !== undefined;
  }

  /** Of each, the one that was given last, to either host. */
  get settings(): HostSettings {
    const settings = { ...this.record.settings };
    if (!this.upstream) return settings;
    const [now, before] = [this.upstream.settings, this.record.upstream?.settings ?? {}];
    for (const name of ["gateway", "displayName", "nodeId", "commands"] as const)
      if (!Bun.deepEquals(now[name], before[name])) Object.assign(settings, { [name]: now[name] });
    return settings;
  }

  /** Undefined until a host has run. */
  async existingDevice(): Promise<Device | undefined> {
    const key = this.upstream?.key ?? (await this.secrets.get(KEY));
    return key === undefined ? undefined : Device.withKey(this.secrets, DEVICE, key);
  }

  /** Makes or adopts the key, and remembers `settings` for the next run. */
  async settle(settings: HostSettings, shownAs: string | undefined): Promise<Device> {
    const upstream = this.upstream ? await this.adopt(this.upstream) : this.record.upstream;
    writeHostRecord(this.profile, { settings, shownAs, paired: this.record.paired, upstream });
    return Device.load(this.secrets, DEVICE);
  }

  /** Each of upstream's tokens is taken once, so that a newer one of ours stays, and a revoked one stays dropped. */
  private async adopt({ key, token, settings }: UpstreamHost): Promise<HostRecord["upstream"]> {
    const device = await Device.withKey(this.secrets, DEVICE, key);
    const unpaired = await this.secrets.get(KEY);
    if (unpaired !== key) {
      if (unpaired !== undefined) await this.secrets.set(`${KEY}.replaced`, unpaired);
      await this.secrets.set(KEY, key);
    }
    if (token === undefined) return { settings };
    const url = formatGatewayUrl({ host: "127.0.0.1", port: DEFAULT_GATEWAY_PORT, tls: false, ...settings.gateway });
    const tokenHash = Bun.SHA256.hash(`${url} ${token}`, "hex");
    if (tokenHash !== this.record.upstream?.tokenHash) await device.saveToken(url, "node", token);
    return { settings, tokenHash };
  }
}

function holdsToken({ hostDir }: Profile): boolean {
  const folder = join(hostDir, "secrets");
  return existsSync(folder) && readdirSync(folder).some((name) => name.startsWith(`device-token.${DEVICE}.node.`));
}
