import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { Queue } from "../base/queue.ts";
import { replaceFile, sweepDrafts } from "../base/replace-file.ts";
import { settlesWithin } from "../process/timer.ts";
import { readText, writePrivateFile } from "./files/text.ts";
import type { Profile } from "./profile.ts";

/** Long enough for a person to answer the Keychain's dialog. */
const KEYCHAIN_TIMEOUT_MS = 60_000;
const UNLOCK_PROBE = "unlock-probe";

export interface SecretBackend {
  /** Undefined means that there certainly is no such secret. */
  get(name: string): Promise<string | undefined>;
  set(name: string, value: string): Promise<void>;
  /** Stores `value` unless there is one already, and returns the one that stands. */
  create(name: string, value: string): Promise<string>;
  delete(name: string): Promise<void>;
}

export type SecretStoreKind = "file" | "keychain";

export function openSecretStore(kind: SecretStoreKind, profile: Profile): SecretStore {
  return new SecretStore(kind === "file" ? fileBackend(profile) : keychainBackend(keychainService(profile)));
}

export function keychainService({ name }: Profile): string {
  return `openclaw-mac.host.${name}`;
}

/** Any access may raise a password dialog, so each secret is read once, and a refusal stands until `allowRetry`. */
export class SecretStore {
  private readonly known = new Map<string, string | undefined>();
  private refusal: Failure | undefined;
  private readonly queue = new Queue();

  constructor(private readonly backend: SecretBackend) {}

  get(name: string): Promise<string | undefined> {
    return this.queue.run(() => this.read(name));
  }

  /** For keys: a stored one is never replaced. */
  getOrCreate(name: string, make: () => string | Promise<string>): Promise<string> {
    return this.queue.run(async () => {
      const value = (await this.read(name)) ?? (await this.access(async () => this.backend.create(name, await make())));
      this.known.set(name, value);
      return value;
    });
  }

  /** If the write fails, the value still serves this process. */
  set(name: string, value: string): Promise<void> {
    return this.queue.run(() => {
      this.known.set(name, value);
      return this.access(() => this.backend.set(name, value));
    });
  }

  delete(name: string): Promise<void> {
    return this.queue.run(() => {
      this.known.set(name, undefined);
      return this.access(() => this.backend.delete(name));
    });
  }

  /** Call when the user asks for another try. */
  allowRetry(): void {
    this.refusal = undefined;
  }

  private async read(name: string): Promise<string | undefined> {
    if (!this.known.has(name)) this.known.set(name, await this.access(() => this.backend.get(name)));
    return this.known.get(name);
  }

  private async access<T>(action: () => Promise<T>): Promise<T> {
    if (this.refusal) throw this.refusal;
    try {
      return await action();
    } catch (error) {
      if (error instanceof Failure && error.code === "keychain_refused") this.refusal = error;
      throw error;
    }
  }
}

/** One file a secret, so that two processes cannot undo each other's writes. */
export function fileBackend({ hostDir }: Profile): SecretBackend {
  const dir = join(hostDir, "secrets");
  const pathOf = (name: string): string => join(dir, `${encodeURIComponent(name)}.secret`);
  const get = async (name: string): Promise<string | undefined> => readText(pathOf(name));
  return {
    get,
    set: async (name, value) => writePrivateFile(pathOf(name), value),
    async delete(name) {
      sweepDrafts(dir);
      rmSync(pathOf(name), { force: true });
    },
    async create(name, value) {
      mkdirSync(dir, { recursive: true, mode: 0o700 });
      try {
        replaceFile(pathOf(name), value, { exclusive: true });
        return value;
      } catch (error) {
        const winner = codeOf(error) === "EEXIST" ? await get(name) : undefined;
        if (winner === undefined) throw error;
        return winner;
      }
    },
  };
}

export function keychainBackend(service: string, keychain: typeof Bun.secrets = Bun.secrets): SecretBackend {
  const read = (name: string): Promise<string | null> => askKeychain(() => keychain.get({ service, name }));
  const set = (name: string, value: string): Promise<void> => askKeychain(() => keychain.set({ service, name, value }));
  const remove = (name: string): Promise<boolean> => askKeychain(() => keychain.delete({ service, name }));
  // A locked keyring looks empty but refuses writes, so "no such secret" can be believed only after a write.
  const proveUnlocked = async (): Promise<void> => {
    await set(UNLOCK_PROBE, "1");
    await remove(UNLOCK_PROBE);
  };
  const get = async (name: string): Promise<string | undefined> => {
    const value = await read(name);
    if (value !== null) return value;
    await proveUnlocked();
    return (await read(name)) ?? undefined;
  };
  return {
    get,
    set,
    async delete(name) {
      if (await remove(name)) return;
      await proveUnlocked();
      await remove(name);
    },
    async create(name, value) {
      const stored = await get(name);
      if (stored === undefined) await set(name, value);
      return stored ?? value;
    },
  };
}

export async function askKeychain<T>(call: () => Promise<T>): Promise<T> {
  try {
    const answer = call();
    if (await settlesWithin(answer, KEYCHAIN_TIMEOUT_MS)) return await answer;
    throw new Error("no answer");
  } catch (error) {
    throw new Failure(
      "keychain_refused",
      `The keychain cannot be used (${messageOf(error)}). Unlock it and reconnect, or set secrets.store to "file".`,
    );
  }
}
