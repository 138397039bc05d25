// The Gateway is a stand-in here, which can name any session.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { State } from "../../../src/state/state.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { waitFor } from "../../support/wait.ts";

const audit = async (product, ...flags) => JSON.parse((await product.cli(["audit", "--json", ...flags])).stdout);

test("records are chosen by session and by text, and summed up", async () => {
  await using product = newProduct();
  using gateway = new StandInGateway();
  await setPolicy(product, { defaults: { security: "full", ask: "off" }, agents: { guest: { security: "deny" } } });
  expect(await audit(product, "--summary")).toMatchObject({ records: 0, from: null, commands: [] });
  await product.startApp();
  product.startNodeHost({ gateway, displayName: "audited" });
  const run = (agentId, name, ...command) =>
    gateway.invoke("system.run", { command, agentId, sessionKey: `agent:${agentId}:${name}` });
  await run("main", "a", "echo", "C++");
  await run("main", "ab", "false");
  await run("main", "ab", "false");
  await run("guest", "a", "echo", "\x1b[2J");
  await product.cli(["exec", "--", "echo", "cc"]);

  const commands = async (...flags) => (await audit(product, ...flags)).map(({ command }) => command);
  expect(await audit(product, "--session", " Agent:main:A")).toMatchObject([
    { session: "agent:main:a", confined: true },
  ]);
  expect(await audit(product, "--session", "agent:guest:a")).toMatchObject([{ kind: "refusal" }]);
  expect(await audit(product, "--session", "cli")).toMatchObject([{ command: "echo cc", confined: false }]);
  expect(await commands("--grep", "c++")).toEqual(["echo C++"]);
  expect(await commands("--grep", "security-deny", "--agent", "guest")).toHaveLength(1);
  expect(await audit(product, "--summary", "--agent", "main")).toMatchObject({
    records: 4,
    runs: { count: 4, confined: 3, failed: 2 },
    denied: 0,
    sessions: [
      { name: "agent:main:ab", count: 2 },
      { name: "agent:main:a", count: 1 },
      { name: "cli", count: 1 },
    ],
    commands: [{ name: "false", count: 2 }, { count: 1 }, { count: 1 }],
  });
  expect((await product.cli(["audit", "--summary"])).stdout).toMatch(/^Denied\t1$.*^Refused\t1\techo \\u\{1b\}/ms);
  for (const flags of [["--grep="], ["--session= "], ["--summary", "--follow"]])
    expect(await product.cli(["audit", ...flags])).toMatchObject({ exitCode: 1, stdout: "" });
});

test("an answer and a malformed request have their session too", async () => {
  await using product = newProduct();
  using gateway = new StandInGateway();
  await setPolicy(product, { defaults: { security: "allowlist", ask: "always" } });
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
  await product.startApp();
  product.startNodeHost({ gateway, displayName: "audited" });
  await gateway.invoke("system.run", { command: [], sessionKey: "bad" });
  const asking = product.cli(["exec", "--", "id"]);
  const pending = async () => JSON.parse((await product.cli(["approvals", "pending", "--json"])).stdout)[0];
  await product.cli(["approvals", "deny", (await waitFor("the prompt", pending)).id]);
  await asking;
  expect(await audit(product, "--session", "cli")).toMatchObject([{ kind: "answer" }, { kind: "refusal" }]);
  expect(await audit(product, "--session", "bad")).toMatchObject([{ kind: "refusal" }]);
});

test("a follower gets the end of a wait", async () => {
  await using product = newProduct();
  using state = new State(product.profile, product.env);
  const end = await state.audit.begin({ kind: "wait", origin: "app" });
  const follower = product.start("openclaw-mac", ["audit", "--follow", "--json"]);
  await follower.waitForOutput(/no end recorded/);
  end({ outcome: "expired" });
  await follower.waitForOutput(/expired/);
  expect(follower.output().trim().split("\n")).toHaveLength(2);
});

test("a version 3 file, as the last release wrote it, keeps every row and takes new ones", async () => {
  const product = newProduct();
  const path = join(product.profile.hostDir, "host.sqlite");
  mkdirSync(product.profile.hostDir, { recursive: true });
  copyFileSync(join(import.meta.dir, "../../data/host-version-3.sqlite"), path);
  const contents = () => {
    using db = new Database(path);
    const tables = ["saved_gateways", "secret_revisions", "timed_grants", "audit_seen", "audit"];
    const rows = tables.map((table) => db.query(`SELECT * FROM ${table}`).all());
    return { version: db.query("PRAGMA user_version").get().user_version, rows };
  };
  const before = contents();
  expect([before.version, ...before.rows.map(({ length }) => length > 0)]).toEqual([3, true, true, true, true, true]);

  const records = await audit(product);
  expect(contents()).toMatchObject({ version: 4, rows: before.rows });
  expect(records).toHaveLength(before.rows[4].length);
  expect(records.filter(({ kind }) => kind === "run")).toMatchObject([
    { exitCode: 3, confined: false },
    { command: "uname -s", confined: false },
  ]);
  using state = new State(product.profile, product.env);
  await state.audit.begin({ kind: "run", origin: "app", session: "new", confined: true });
  expect(await audit(product, "--session", "new")).toMatchObject([{ confined: true }]);
});
