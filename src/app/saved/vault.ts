import * as z from "zod/mini";
import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { checkJson } from "../../base/schema.ts";
import { Device } from "../../gateway/identity.ts";
import type { Revision, SavedEntry, SavedGatewayTable } from "../../state/saved-gateway-table.ts";
import { SecretStore } from "../../state/secrets.ts";
import type { Identity } from "../identity.ts";

const text = z.optional(z.string());
const credentialsSchema = z.object({ token: text, password: text, accessToken: text });
export type Credentials = z.infer<typeof credentialsSchema>;

const credentialsName = ({ revision }: Revision): string => `saved.${revision}.credentials`;
const deviceTokenName = ({ revision }: Revision): string => `saved.${revision}.device-token`;

/** The secrets of saved Gateways. They stay in the store that they were written to, even if `secrets.store` changes. */
export class Vault {
  constructor(
    private readonly identity: Identity,
    private readonly table: SavedGatewayTable,
  ) {}

  /** Until an entry names the returned revision, `sweep` deletes its secrets. */
  async write(credentials: Credentials | undefined): Promise<Revision> {
    const revision = { store: await this.identity.storeKind(), revision: crypto.randomUUID() };
    await this.table.record(revision);
    if (credentials)
      await this.identity.store(revision.store).set(credentialsName(revision), JSON.stringify(credentials));
    return revision;
  }

  async read(entry: SavedEntry): Promise<Credentials> {
    if (entry.auth === "none") return {};
    const credentials = checkJson(
      credentialsSchema,
      (await this.identity.store(entry.store).get(credentialsName(entry))) ?? "",
    );
    if (credentials.ok) return credentials.value;
    throw new Failure("secret_lost", `The ${entry.store} store no longer has this Gateway's secret. Add it again.`);
  }

  /** The app's key, with a device token that is this entry's alone. An entry with credentials never needs one. */
  device(entry: SavedEntry): Promise<Device> {
    const tokens = entry.auth === "none" ? this.identity.store(entry.store) : undefined;
    const name = deviceTokenName(entry);
    const view = new SecretStore({
      get: async (asked) => (asked.startsWith("device-key.") ? this.identity.secrets.get(asked) : tokens?.get(name)),
      create: (asked, key) => this.identity.secrets.getOrCreate(asked, () => key),
      set: async (_asked, token) => tokens?.set(name, token),
      delete: async () => tokens?.delete(name),
    });
    return Device.load(view, "app");
  }

  /** What cannot be deleted now stays on record for the next time. */
  async sweep(): Promise<void> {
    try {
      for (const orphan of this.table.orphans()) {
        const store = this.identity.store(orphan.store);
        for (const name of [credentialsName(orphan), deviceTokenName(orphan)]) await store.delete(name);
        await this.table.forget(orphan);
      }
    } catch (error) {
      log.warn(`Old secrets of a saved Gateway remain until the next change: ${messageOf(error)}`);
    }
  }
}
