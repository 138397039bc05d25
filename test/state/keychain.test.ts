import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Running } from "../support/harness/product.ts";
import { SRC } from "../support/processes.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";

const UNLOCK = "printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null";

/** One login on a bus of its own, with the real keyring. Returns what `action` gives for the store, or its error code. */
async function login(home, action, { unlock = true, profile = "default" } = {}) {
  const script = `
    import { resolveProfile } from "${SRC}/state/profile.ts";
    import { openSecretStore } from "${SRC}/state/secrets.ts";
    const store = openSecretStore("keychain", resolveProfile("${profile}", process.env));
    console.log("result:", JSON.stringify(await (${action})(store).catch((error) => error.code) ?? null));`;
  const shell = `${unlock ? UNLOCK : ":"}; exec "$0" -e "$1"`;
  const env = { HOME: home, XDG_RUNTIME_DIR: scratchDir(), PATH: "/usr/bin:/bin" };
  const session = new Running(["dbus-run-session", "sh", "-c", shell, process.execPath, script], { env, cwd: home });
  try {
    return JSON.parse((await session.waitForOutput(/^result: (.*)\n/m))[1]);
  } finally {
    await session.stop();
  }
}

describeWith(["dbus-run-session", "gnome-keyring-daemon", "/usr/share/doc/libsecret-1-0"], "the real keyring", () => {
  test("keeps a secret between logins, for one profile, and a locked one never rotates it", async () => {
    const home = scratchDir();
    const replace = (store) => store.getOrCreate("key", () => "another");
    expect(await login(home, (store) => store.getOrCreate("key", () => "the-secret"))).toBe("the-secret");
    const keyrings = join(home, ".local/share/keyrings");
    expect(readdirSync(home)).not.toContain(".openclaw");
    expect(readFileSync(join(keyrings, "login.keyring")).includes("the-secret")).toBe(false);

    expect(await login(home, replace, { unlock: false })).toBe("keychain_refused");
    expect(await login(home, replace)).toBe("the-secret");
    expect(await login(home, (store) => store.get("key"), { profile: "other" })).toBeNull();
    await login(home, (store) => store.delete("key"));
    expect(await login(home, (store) => store.get("key"))).toBeNull();
  });
});
