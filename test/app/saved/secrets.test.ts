// The Gateway here is a stand-in, because these tests must see which secret was sent.
import { expect, spyOn, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../../src/base/failure.ts";
import { send, standIn } from "../../gateway/support.ts";
import { Running } from "../../support/harness/product.ts";
import { spawnScript } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { filesHolding, gateway, openSaved, PATIENT, savedSecrets } from "./support.ts";

const lastAuth = (server) => server.frames.at(-1).params.auth;

/** Runs `change` in a process that gets SIGKILL at its nth step: before or after a write to either store. */
async function killedAt(step, home, change) {
  await using child = spawnScript(`
    import { openSaved } from "${import.meta.dir}/support.ts";
    const { state, identity, saved, add } = openSaved("${home}");
    let steps = 0;
    const step = () => ++steps === ${step} && process.kill(process.pid, "SIGKILL");
    const { backend } = identity.secrets;
    for (const [owner, name] of [[state.database, "write"], [backend, "set"], [backend, "delete"]]) {
      const real = owner[name].bind(owner);
      owner[name] = (...args) => { step(); const result = real(...args); step(); return result; };
    }
    await ${change};
    process.exit(0);`);
  await child.exited;
  if (child.signalCode !== "SIGKILL") expect(child.exitCode).toBe(0);
  return child.signalCode === "SIGKILL";
}

test.each([
  ["an update", (url) => `add({ name: "New", url: "${url}", password: "new" })`, 'New password {"password":"new"}'],
  ["a removal", () => 'saved.remove("old")', "gone"],
])("SIGKILL at each step of %s leaves the old entry or the new, and no secret for good", async (_, change, after) => {
  using server = standIn();
  const outcomes = new Set();
  for (let step = 1, killed = true; killed; step++) {
    const home = scratchDir();
    {
      await using before = openSaved(home);
      await before.add({ name: "Old", url: server.url, token: "old" });
    }
    killed = await killedAt(step, home, change(server.url));
    await using restarted = openSaved(home);
    const [entry] = await restarted.saved.list();
    if (entry) await restarted.saved.reconnect(entry.id, PATIENT);
    else await expect(restarted.saved.remove("old")).rejects.toMatchObject({ code: "not_found" });
    const sent = JSON.stringify(lastAuth(server));
    if (killed) outcomes.add(entry ? `${entry.name} ${entry.auth} ${sent}` : "gone");
    expect(savedSecrets(home)).toEqual(entry ? [sent] : []);
  }
  expect([...outcomes]).toEqual(['Old token {"token":"old"}', after]);
});

test("listing reads no secret and dials nobody; a hundred reconnects read each secret once", async () => {
  using server = standIn();
  const home = scratchDir();
  {
    await using before = openSaved(home);
    await before.add({ name: "A", url: server.url, token: "t" });
  }
  await using app = openSaved(home);
  const reads = spyOn(app.identity.secrets.backend, "get");
  expect((await app.saved.list())[0].connection).toEqual({ state: "disconnected" });
  expect([reads.mock.calls.length, server.upgrades.length]).toEqual([0, 1]);
  for (let count = 0; count < 100; count++) await app.saved.reconnect("a", PATIENT);
  expect(server.upgrades).toHaveLength(101);
  expect(reads.mock.calls.flat()).toEqual([expect.stringMatching(/credentials$/), "device-key.app"]);
});

test("a store that refuses changes nothing, and is asked again when the user acts", async () => {
  using server = standIn();
  await using app = openSaved(scratchDir());
  await app.add({ name: "Old", url: server.url, token: "old" });
  const locked = () => Promise.reject(new Failure("keychain_refused", "Locked."));
  spyOn(app.identity.secrets.backend, "set").mockImplementationOnce(locked);
  const update = { name: "New", url: server.url, token: "new" };
  await expect(app.add(update)).rejects.toThrow("Locked.");
  expect(await app.saved.list()).toMatchObject([{ name: "Old", connection: { state: "connected" } }]);
  expect((await app.add(update)).name).toBe("New");
});

test("an entry's device token is its own, and goes with it", async () => {
  const hello = {
    type: "hello-ok",
    protocol: 4,
    server: { version: "1" },
    auth: { scopes: [], deviceToken: "issued" },
  };
  const payload = { ...hello, policy: { maxPayload: 1e6, tickIntervalMs: 30_000 } };
  using server = standIn({ onConnect: (socket, { id }) => send(socket, { type: "res", id, ok: true, payload }) });
  const home = scratchDir();
  await using app = openSaved(home);
  const primary = await app.identity.device();
  await primary.saveToken(server.url, "operator", "the primary's");
  await app.add({ name: "A", url: server.url, browser: true });
  expect(lastAuth(server)).toEqual({});
  await app.saved.reconnect("A", PATIENT);
  expect(lastAuth(server)).toEqual({ deviceToken: "issued" });
  await app.saved.remove("A");
  expect(filesHolding(home, "issued")).toEqual([]);
  expect(await primary.token(server.url, "operator")).toBe("the primary's");
});

describeWith(["dbus-run-session", "gnome-keyring-daemon", "/usr/share/doc/libsecret-1-0"], "the real keyring", () => {
  test("keeps an entry's secret across a restart and a change of the setting, until its removal", async () => {
    using server = standIn();
    await using product = newProduct({ XDG_RUNTIME_DIR: scratchDir() });
    const login = `printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
      echo "bus: $DBUS_SESSION_BUS_ADDRESS"; exec sleep 600`;
    const session = new Running(["dbus-run-session", "sh", "-c", login], { env: product.env });
    await using _session = { [Symbol.asyncDispose]: async () => void (await session.stop()) };
    const env = { DBUS_SESSION_BUS_ADDRESS: (await session.waitForOutput(/^bus: (.*)\n/m))[1] };

    await product.cli(["settings", "set", "secrets.store", "keychain"]);
    const first = await product.startApp(undefined, { env });
    await gateway(product, ["add", "A", "--url", server.url, "--token-stdin"], "kept-in-the-keyring");
    await first.stop();
    expect(filesHolding(product.home, "kept-in-the-keyring")).toEqual([]);
    await using app = openSaved(product.home);
    const { revision } = app.state.database.read((db) => db.query("SELECT revision FROM saved_gateways").get());
    const item = { service: "openclaw-mac.host.default", name: `saved.${revision}.credentials` };
    const script = join(scratchDir(), "read.ts");
    writeFileSync(script, `console.log(await Bun.secrets.get(${JSON.stringify(item)}))`);
    const stored = async () => (await new Running([process.execPath, script], { env }).finished()).stdout;
    expect(await stored()).toContain("kept-in-the-keyring");

    await product.cli(["settings", "set", "secrets.store", "file"]);
    const second = await product.startApp(undefined, { env });
    expect((await gateway(product, ["reconnect", "A"])).connection.state).toBe("connected");
    expect(server.frames.map(({ params }) => params.auth.token)).toEqual(Array(2).fill("kept-in-the-keyring"));
    await second.stop();

    const withoutKeyring = await product.startApp(undefined, { env: { DBUS_SESSION_BUS_ADDRESS: "disabled:" } });
    expect((await gateway(product, ["reconnect", "A"])).message).toContain("keychain cannot be used");
    expect((await gateway(product, ["remove", "A", "--yes"])).removed).toBe(true);
    await withoutKeyring.stop();
    expect(await stored()).toContain("kept-in-the-keyring");
    await product.startApp(undefined, { env });
    await gateway(product, ["remove", "A", "--yes"]);
    expect(await stored()).toBe("null\n");
  });
});
