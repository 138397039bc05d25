import { Device } from "../gateway/identity.ts";
import { openSecretStore, type SecretStore, type SecretStoreKind } from "../state/secrets.ts";
import type { State } from "../state/state.ts";
import { AutomaticSecrets } from "./automatic-secrets.ts";

/** The app's secrets and its device key. Neither is touched before a connection needs it: that may raise a dialog. */
export class Identity {
  private readonly stores = new Map<SecretStoreKind, SecretStore>();
  private loading: Promise<Device> | undefined;

  private readonly automatic: AutomaticSecrets;

  constructor(private readonly state: State) {
    this.automatic = new AutomaticSecrets(state.profile);
  }

  /** The store that `secrets.store` names now. */
  get secrets(): SecretStore {
    const setting = this.state.settings.current()["secrets.store"];
    return setting === "auto" ? this.automatic.store : this.store(setting);
  }

  /** Where a new secret goes. */
  async storeKind(): Promise<SecretStoreKind> {
    const setting = this.state.settings.current()["secrets.store"];
    return setting === "auto" ? this.automatic.kind() : setting;
  }

  /** Lets every store ask the keychain again after a refusal. */
  allowRetry(): void {
    for (const store of [this.automatic.store, ...this.stores.values()]) store.allowRetry();
  }

  store(kind: SecretStoreKind): SecretStore {
    const store = this.stores.get(kind) ?? openSecretStore(kind, this.state.profile);
    this.stores.set(kind, store);
    return store;
  }

  /** The operator and the node ask at the same moment, and one dialog is enough. */
  device(): Promise<Device> {
    this.loading ??= Device.load(this.secrets, "app").finally(() => {
      this.loading = undefined;
    });
    return this.loading;
  }
}
