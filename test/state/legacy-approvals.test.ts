import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { askApp, storedIn } from "../support/exec.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { startOpenClaw } from "../support/harness/upstream/process.ts";
import { newProduct, setPolicy, withApprovals } from "../support/product.ts";
import { waitFor } from "../support/wait.ts";

const LEGACY = {
  version: 1,
  socket: { token: " made-up " },
  defaults: { security: "allowlist", ask: "off" },
  agents: {
    default: { askFallback: "deny", allowlist: [" uname ", { id: "2", pattern: "/usr/bin/ID" }] },
    main: {
      allowlist: [{ id: "1", pattern: "/usr/bin/id", lastUsedAt: null, lastUsedCommand: null, commandText: "id" }],
    },
    other: { security: "deny", note: null },
  },
};
const TEXT = JSON.stringify(LEGACY, null, 2);
const STUB = '{"defaults":{},"agents":{},"socket":{"token":"stub"}}';

function withFile(text = TEXT, product = newProduct(), name = "exec-approvals.json") {
  const { stateDir } = product.profile;
  const path = join(stateDir, name);
  writePrivateFile(path, text);
  const archives = () =>
    readdirSync(stateDir)
      .filter((each) => each.startsWith("exec-approvals.json.migrated."))
      .map((each) => readFileSync(join(stateDir, each), "utf8"));
  return { product, stateDir, path, archives, database: () => new Database(join(stateDir, "state/openclaw.sqlite")) };
}

async function withStored(policy: object, text = TEXT) {
  const product = newProduct();
  await setPolicy(product, policy);
  await withApprovals(product, (store) => store.ensure());
  return { before: await storedIn(product), ...withFile(text, product) };
}

const withoutNewIds = (json = "") => JSON.parse(json.replace(/"[\da-f-]{36}"/g, '"new"'));

test.concurrent("the import gives what upstream's node host gives", async () => {
  const [ours, theirs] = [withFile(), withFile()];
  const imported = withoutNewIds((await storedIn(ours.product)).json);
  expect([existsSync(ours.path), ours.archives()]).toEqual([false, [TEXT]]);

  const host = await startOpenClaw(theirs.stateDir, ["node", "run", "--port", String(freePort())]);
  try {
    await waitFor("upstream's import", () => /Imported legacy exec approvals/.test(host.output()), 200_000);
  } finally {
    await host.stop();
  }
  const expected = withoutNewIds((await storedIn(theirs.product)).json);
  expect(imported).toEqual({ ...expected, socket: { token: expected.socket.token } });
}, 300_000);

test("the app obeys a file that it finds at its start, and doctor before it changes nothing", async () => {
  const { product, path } = withFile();
  await using _ = product;
  expect((await product.cli(["doctor"])).stdout).toContain("No agent may run everything");
  expect(readFileSync(path, "utf8")).toBe(TEXT);
  await product.startApp();
  expect(await askApp(product, ["uname"])).toMatchObject({ ok: true });
  expect(await askApp(product, ["true"])).toMatchObject({ error: { reason: "allowlist-miss" } });
  expect((await product.cli(["audit", "--json"])).stdout).toContain("agents.main.allowlist: uname");
});

test.each([
  ["a byte-order mark and CRLF", `\ufeff${TEXT.replaceAll("\n", "\r\n")}`],
  ["a comment and a trailing comma", `// mine\n${TEXT.replace(/\n}$/, ",}")}`],
])("%s makes no difference", async (_name, text) => {
  const [clean, saved] = [await storedIn(withFile().product), await storedIn(withFile(text).product)];
  expect(withoutNewIds(saved.json)).toEqual(withoutNewIds(clean.json));
});

test.each([
  ["", "version"],
  [TEXT.slice(0, 80), "not valid JSON5"],
  [TEXT.replace('"allowlist",', '"allow-list",'), "defaults.security"],
  [TEXT.replace('"version": 1', '"version": 2'), "version"],
])("a broken file is kept, denies everything and is named: %#", async (text, cause) => {
  const { product, path } = withFile(text);
  await expect(storedIn(product)).rejects.toThrow(new RegExp(`exec-approvals.json .*${cause}`));
  expect(readFileSync(path, "utf8")).toBe(text);
});

test("another stored policy is not overwritten, and neither is obeyed", async () => {
  const { product, path, before, database } = await withStored({ defaults: { security: "full" } });
  await expect(storedIn(product)).rejects.toThrow("another policy");
  using db = database();
  expect(db.query("SELECT raw_json FROM exec_approvals_config").values()).toEqual([[before.json]]);
  expect(readFileSync(path, "utf8")).toBe(TEXT);
});

test.each([
  [
    "the same policy, as after a crash",
    LEGACY.defaults,
    JSON.stringify({ version: 1, defaults: LEGACY.defaults, agents: { main: { allowlist: ["id"] } } }),
  ],
  ["no policy", { security: "deny" }, STUB],
])("a file with %s is only put aside", async (_name, defaults, text) => {
  const { product, before, archives } = await withStored({ defaults, agents: { main: { allowlist: ["id"] } } }, text);
  expect([(await storedIn(product)).json, archives()]).toEqual([before.json, [text]]);
});

test("a row without policy keeps its socket, a malformed one gives way, and a stub gives its token", async () => {
  const empty = await withStored({});
  expect((await storedIn(empty.product)).document).toMatchObject({
    socket: empty.before.document.socket,
    defaults: LEGACY.defaults,
  });
  const broken = await withStored({ defaults: { security: "full" } });
  using db = broken.database();
  db.run("UPDATE exec_approvals_config SET raw_json = '{'");
  expect((await storedIn(broken.product)).document.defaults).toEqual(LEGACY.defaults);
  expect((await storedIn(withFile(STUB).product)).document.socket.token).toBe("stub");
});

test.concurrent("an import that upstream left unfinished is finished", async () => {
  const { product, archives } = withFile(TEXT, newProduct(), "exec-approvals.json.doctor-importing");
  expect([(await storedIn(product)).document.defaults, archives()]).toEqual([LEGACY.defaults, [TEXT]]);
});

test("a link to nothing is not taken for no policy", async () => {
  const { product, stateDir } = withFile("{}", newProduct(), "openclaw.json");
  symlinkSync("missing", join(stateDir, "exec-approvals.json"));
  await expect(storedIn(product)).rejects.toThrow("link to nothing");
});

test("an older Gateway on this machine keeps its file", async () => {
  const { product, stateDir, path, database } = await withStored({});
  using db = database();
  db.run(
    "CREATE TABLE schema_meta (meta_key, role, schema_version); INSERT INTO schema_meta VALUES ('primary', 'global', 1); PRAGMA user_version = 1",
  );
  writePrivateFile(join(stateDir, "openclaw.json"), '{ gateway: { mode: "local" } }');
  await expect(storedIn(product)).rejects.toThrow("older Gateway");
  expect(readFileSync(path, "utf8")).toBe(TEXT);
  writePrivateFile(join(stateDir, "openclaw.json"), '{ gateway: { mode: "remote" } }');
  expect((await storedIn(product)).document.defaults).toEqual(LEGACY.defaults);
});
