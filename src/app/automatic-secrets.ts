import type { Profile } from "../state/profile.ts";
import {
  askKeychain,
  fileBackend,
  keychainBackend,
  keychainService,
  type SecretBackend,
  SecretStore,
  type SecretStoreKind,
} from "../state/secrets.ts";

const APP_KEY = "device-key.app";

/** Absent on a system whose keyring we use only when told to. */
export interface Mac {
  keychain: typeof Bun.secrets;
  hasTeam(): Promise<boolean>;
}

interface Choice {
  kind: SecretStoreKind;
  backend: SecretBackend;
}

const THIS_MAC: Mac | undefined =
  process.platform === "darwin"
    ? { keychain: Bun.secrets, hasTeam: async () => (await import("../ipc/peer-code.ts")).ownTeam() !== undefined }
    : undefined;

/** Files, into which each secret that an earlier build left in the Keychain is copied when it is first needed. */
function inheriting(files: SecretBackend, inherited: (name: string) => Promise<string | null>): SecretBackend {
  // Removing an item from the Keychain would raise its dialog again.
  const deletionOf = (name: string): string => `deleted.${name}`;
  return {
    ...files,
    async get(name) {
      const own = await files.get(name);
      if (own !== undefined || (await files.get(deletionOf(name))) !== undefined) return own;
      const value = await inherited(name);
      return value === null ? undefined : files.create(name, value);
    },
    async delete(name) {
      await files.set(deletionOf(name), "");
      await files.delete(name);
    },
  };
}

/**
 * The store for `secrets.store: auto`. The Keychain knows a later build only by its Team ID, and otherwise asks for the
 * owner's password after each update. So an app without one uses files, and stays with them once its key is there.
 */
export class AutomaticSecrets {
  readonly store: SecretStore;
  private chosen: Promise<Choice> | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly mac = THIS_MAC,
  ) {
    const backend = async (): Promise<SecretBackend> => (await this.choice()).backend;
    this.store = new SecretStore({
      get: async (name) => (await backend()).get(name),
      set: async (name, value) => (await backend()).set(name, value),
      create: async (name, value) => (await backend()).create(name, value),
      delete: async (name) => (await backend()).delete(name),
    });
  }

  async kind(): Promise<SecretStoreKind> {
    return (await this.choice()).kind;
  }

  private choice(): Promise<Choice> {
    this.chosen ??= this.choose().catch((error: unknown) => {
      this.chosen = undefined;
      throw error;
    });
    return this.chosen;
  }

  private async choose(): Promise<Choice> {
    const { profile, mac } = this;
    const files = fileBackend(profile);
    if (!mac) return { kind: "file", backend: files };
    const service = keychainService(profile);
    // Files lose nothing, so they also serve when the signature cannot be read.
    if ((await files.get(APP_KEY)) === undefined && (await mac.hasTeam().catch(() => false)))
      return { kind: "keychain", backend: keychainBackend(service, mac.keychain) };
    // A Mac's Keychain tells that an item is absent without a dialog, even while it is locked.
    return {
      kind: "file",
      backend: inheriting(files, (name) => askKeychain(() => mac.keychain.get({ service, name }))),
    };
  }
}
