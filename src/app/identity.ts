import { Device } from "../gateway/identity.ts";
import { openSecretStore, type SecretStore } from "../state/secrets.ts";
import type { State } from "../state/state.ts";

/** The app's secrets and its device key. Neither is touched before a connection needs it: that may raise a dialog. */
export class Identity {
  private readonly stores = new Map<string, SecretStore>();

  constructor(private readonly state: State) {}

  /** The store that `secrets.store` names now. */
  get secrets(): SecretStore {
    const kind = this.state.settings.current()["secrets.store"];
    const store = this.stores.get(kind) ?? openSecretStore(kind, this.state.profile);
    this.stores.set(kind, store);
    return store;
  }

  device(): Promise<Device> {
    return Device.load(this.secrets, "app");
  }
}
