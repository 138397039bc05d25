import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { takeSnapshot } from "../../src/policy/snapshot.ts";
import { hashOf } from "../../src/state/approvals/store.ts";
import { askApp, socketOf, storedIn } from "../support/exec.ts";
import { startGateway } from "../support/harness/upstream/gateway.ts";
import { runOpenClaw } from "../support/harness/upstream/process.ts";
import { newProduct, setPolicy, withApprovals } from "../support/product.ts";

const LISTED_ONLY = { defaults: { security: "allowlist", ask: "off" } };
const MISS = { ok: false, error: { reason: "allowlist-miss" } };
const RAN = { ok: true, payload: { success: true } };

/** What a node sends once a person has chosen "always". */
async function alwaysApproved(product) {
  const policySnapshot = takeSnapshot((await storedIn(product)).document, "main");
  return { approvalDecision: "allow-always", policySnapshot };
}

test.concurrent("the real Gateway starts on the database of our running app, and each obeys the other's writes", async () => {
  await using product = newProduct();
  const { stateDir } = product.profile;
  await product.startApp();
  await setPolicy(product, LISTED_ONLY);
  const ours = await storedIn(product);
  const modes = readdirSync(join(stateDir, "state")).map(
    (name) => statSync(join(stateDir, "state", name)).mode & 0o777,
  );
  expect(new Set(modes)).toEqual(new Set([0o600]));

  const gateway = await startGateway({ stateDir });
  try {
    const { operator } = gateway;
    const { hash, file } = await operator.request("exec.approvals.get", {});
    expect(hash).toBe(hashOf(ours));
    expect(await askApp(product, ["uname"])).toMatchObject(MISS);
    const agents = { main: { allowlist: [{ pattern: "uname" }] } };
    await operator.request("exec.approvals.set", { baseHash: hash, file: { ...file, agents } });
    expect(await askApp(product, ["uname"])).toMatchObject(RAN);

    expect(await askApp(product, ["id"], await alwaysApproved(product))).toMatchObject(RAN);
    const seen = await operator.request("exec.approvals.get", {});
    expect(seen.file.agents.main.allowlist.slice(0, 2)).toMatchObject([
      { pattern: "uname", lastUsedCommand: "uname" },
      { pattern: "/usr/bin/id", source: "allow-always" },
    ]);
    expect(await socketOf(product)).toEqual(ours.document.socket);
  } finally {
    await gateway.stop();
  }
  expect(await askApp(product, ["id"])).toMatchObject(RAN);
}, 300_000);

test.concurrent("our app starts on the database of the real `openclaw approvals`, which can revoke and repair", async () => {
  await using product = newProduct();
  const { stateDir } = product.profile;
  async function setWithUpstream(agents) {
    const stdin = JSON.stringify({ version: 1, ...LISTED_ONLY, agents });
    expect(await runOpenClaw(stateDir, ["approvals", "set", "--stdin"], { stdin })).toMatchObject({ exitCode: 0 });
  }
  await setWithUpstream({ main: { allowlist: [{ pattern: "uname" }] } });
  using db = new Database(join(stateDir, "state/openclaw.sqlite"));
  const schema = () => db.query("SELECT sql, (SELECT * FROM pragma_user_version) FROM sqlite_master").values();
  const theirs = schema();
  await product.startApp();
  expect(await askApp(product, ["uname"])).toMatchObject(RAN);
  expect(await askApp(product, ["id"])).toMatchObject(MISS);
  expect(schema()).toEqual(theirs);

  db.run("UPDATE exec_approvals_config SET raw_json = '{'");
  await expect(storedIn(product)).rejects.toThrow("openclaw approvals set");
  await setWithUpstream({ main: { allowlist: [{ pattern: "id" }] } });
  expect(await askApp(product, ["uname"])).toMatchObject(MISS);
  expect(await askApp(product, ["id"])).toMatchObject(RAN);
}, 300_000);

test.concurrent("twenty parallel grants all persist, and so do another writer's", async () => {
  await using product = newProduct();
  await setPolicy(product, LISTED_ONLY);
  const app = await product.startApp();
  const approval = await alwaysApproved(product);
  const commands = Array.from({ length: 20 }, (_, index) => ["/bin/echo", `${index}`]);
  const addAgent = (id) =>
    withApprovals(product, (store) =>
      store.update(({ document }, save) =>
        save({ ...document, agents: { ...document.agents, [id]: { ask: "always" } } }),
      ),
    );
  const grant = async (argv) => {
    expect(await askApp(product, argv, approval)).toMatchObject(RAN);
    await addAgent(`agent${argv[1]}`);
  };
  await Promise.all(commands.map(grant));

  process.kill(app.pid, "SIGKILL");
  await app.exited;
  await product.startApp();
  for (const argv of commands) expect(await askApp(product, argv)).toMatchObject(RAN);
  expect(await askApp(product, ["/bin/echo", "20"])).toMatchObject(MISS);
  expect(Object.keys((await storedIn(product)).document.agents)).toHaveLength(21);
});
