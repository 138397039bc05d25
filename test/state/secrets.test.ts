import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { AutomaticSecrets } from "../../src/app/automatic-secrets.ts";
import { Device } from "../../src/gateway/identity.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { keychainBackend, openSecretStore, SecretStore } from "../../src/state/secrets.ts";
import { scratchDir } from "../support/scratch.ts";

const newProfile = () => resolveProfile(undefined, { HOME: scratchDir() });

/** Stands in for the system's keyring, to count accesses and to be locked: it then reads as empty and refuses writes. */
function countingKeyring() {
  const items = new Map();
  const keyring = {
    locked: false,
    unlockOnWrite: false,
    accesses: 0,
    async get({ name }) {
      keyring.accesses++;
      return keyring.locked ? null : (items.get(name) ?? null);
    },
    async set({ name, value }) {
      keyring.accesses++;
      if (keyring.unlockOnWrite) keyring.locked = false;
      if (keyring.locked) throw new Error("locked");
      items.set(name, value);
    },
    delete: async ({ name }) => items.delete(name),
    open: () => new SecretStore(keychainBackend("test", keyring)),
  };
  return keyring;
}

test("files are private, and outlast the process under any name", async () => {
  const profile = newProfile();
  await openSecretStore("file", profile).set("../a/b", "value");
  const dir = join(profile.hostDir, "secrets");
  expect(statSync(dir).mode & 0o777).toBe(0o700);
  expect(readdirSync(dir).map((name) => statSync(join(dir, name)).mode & 0o777)).toEqual([0o600]);
  expect(await openSecretStore("file", profile).get("../a/b")).toBe("value");
  await openSecretStore("file", profile).delete("../a/b");
  expect(await openSecretStore("file", profile).get("../a/b")).toBeUndefined();
});

test("two stores that both found no key agree on one", async () => {
  const profile = newProfile();
  const stores = [openSecretStore("file", profile), openSecretStore("file", profile)];
  for (const store of stores) expect(await store.get("key")).toBeUndefined();
  expect(await stores[0].getOrCreate("key", () => "first")).toBe("first");
  expect(await stores[1].getOrCreate("key", () => "second")).toBe("first");
});

test("each name has its own device key, and a damaged one is reported and kept", async () => {
  const store = openSecretStore("file", newProfile());
  expect((await Device.load(store, "app")).id).not.toBe((await Device.load(store, "node-host")).id);
  await store.set("device-key.app", "damaged");
  expect(await Device.load(store, "app").catch((error) => error.code)).toBe("invalid_device_key");
  expect(await store.get("device-key.app")).toBe("damaged");
});

test("a hundred loads read the keychain once", async () => {
  const keyring = countingKeyring();
  const { id } = await Device.load(keyring.open(), "app");
  keyring.accesses = 0;
  const store = keyring.open();
  const devices = await Promise.all(Array.from({ length: 100 }, () => Device.load(store, "app")));
  expect(new Set(devices.map((device) => device.id))).toEqual(new Set([id]));
  expect(keyring.accesses).toBe(1);
});

test("a locked keyring never rotates a key, and is left alone until asked", async () => {
  const keyring = countingKeyring();
  const { id } = await Device.load(keyring.open(), "app");
  keyring.locked = true;
  const store = keyring.open();
  const load = () => Device.load(store, "app").catch((error) => error);
  expect((await load()).code).toBe("keychain_refused");
  keyring.accesses = 0;
  expect((await load()).code).toBe("keychain_refused");
  expect(keyring.accesses).toBe(0);

  keyring.unlockOnWrite = true;
  store.allowRetry();
  expect((await load()).id).toBe(id);
});

function build(profile, keychain, team: boolean) {
  return new AutomaticSecrets(profile, { keychain, hasTeam: async () => team });
}
const appId = async ({ store }: AutomaticSecrets) => (await Device.load(store, "app")).id;

test("an app without a team keeps its key in a file, also once it has a team", async () => {
  const [profile, keyring] = [newProfile(), countingKeyring()];
  const id = await appId(build(profile, keyring, false));
  expect(await keyring.get({ name: "device-key.app" })).toBeNull();
  keyring.accesses = 0;
  for (const later of [build(profile, keyring, false), build(profile, keyring, true)])
    expect([await later.kind(), await appId(later)]).toEqual(["file", id]);
  expect(keyring.accesses).toBe(0);
});

test("what an earlier build left in the Keychain is copied once, and does not come back when deleted", async () => {
  const [profile, keyring] = [newProfile(), countingKeyring()];
  const earlier = build(profile, keyring, true);
  const id = await appId(earlier);
  await earlier.store.set("token", "old");
  expect([await earlier.kind(), await keyring.get({ name: "token" })]).toEqual(["keychain", "old"]);

  const denying = { get: () => Promise.reject(new Error("denied")) };
  await expect(appId(build(profile, denying, false))).rejects.toMatchObject({ code: "keychain_refused" });
  const later = build(profile, keyring, false);
  expect([await appId(later), await later.store.get("token")]).toEqual([id, "old"]);
  await later.store.delete("token");
  const next = build(profile, denying, false);
  expect([await appId(next), await next.store.get("token")]).toEqual([id, undefined]);
});
