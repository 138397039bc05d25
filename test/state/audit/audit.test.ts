// The Gateway is a stand-in here, so that calls which the real one would stop reach the node.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { insertRecord, MAX_RECORDS } from "../../../src/state/audit/table.ts";
import { State } from "../../../src/state/state.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { waitFor } from "../../support/wait.ts";

const FULL = { defaults: { security: "full", ask: "off" } };
const records = async (product, ...flags) => JSON.parse((await product.cli(["audit", "--json", ...flags])).stdout);
const ofKind = async (product, kind) => (await records(product)).filter((record) => record.kind === kind);
const exec = (product, ...argv) => product.cli(["exec", "--no-launch", ...argv]);
const storeOf = (product) => join(product.profile.hostDir, "host.sqlite");

test("runs and refusals are followed as they come, and read with the app stopped", async () => {
  await using product = newProduct();
  expect(await records(product)).toEqual([]);
  expect(existsSync(storeOf(product))).toBe(false);
  const follower = product.start("openclaw-mac", ["audit", "--follow", "--json"]);
  await setPolicy(product, { ...FULL, agents: { guest: { security: "deny" } } });
  const app = await product.startApp();
  const first = await exec(
    product,
    "--env",
    "LANG=hush",
    "--",
    "env",
    "b=hush",
    "sh",
    "-c",
    "C=hush true; echo $LANG; exit 3",
  );
  expect(first).toMatchObject({ exitCode: 3, stdout: "hush\n" });
  await follower.waitForOutput(/"exitCode":3/);
  await exec(product, "--agent", "guest", "--", "echo", "\x1b[2J\nforged");
  await exec(product, "--timeout", "20", "--", "sleep", "60");
  product.start("openclaw-mac", ["exec", "--", "sleep", "61"]);
  await follower.waitForOutput(/sleep 61/);
  process.kill(app.pid, "SIGKILL");
  await app.exited;

  const common = { origin: "cli", agent: "main", cwd: product.home, verdict: "allow" };
  expect(await ofKind(product, "run")).toMatchObject([
    { ...common, command: 'env b=*** sh -c "C=*** true; echo $LANG; exit 3"', durationMs: expect.any(Number) },
    { outcome: "timed out", reason: expect.stringContaining("full"), peer: expect.stringMatching(/^pid \d+$/) },
    { command: "sleep 61", outcome: "no end recorded" },
  ]);
  expect(await records(product, "--denied")).toMatchObject([{ kind: "refusal", agent: "guest" }]);
  const { stdout } = await product.cli(["audit", "--agent", " Guest", "--since", "1h"]);
  expect(stdout).toMatch(/^[^\n]*security-deny[^\n]*\\u\{1b\}\[2J\\nforged"\n$/);
  for (const file of [storeOf(product), `${storeOf(product)}-wal`].filter(existsSync))
    expect(readFileSync(file, "latin1")).not.toContain("hush");
  expect(await product.cli(["audit", "--since", "soon"])).toMatchObject({ exitCode: 1, stdout: "" });
});

test("a local node host records beside the app: runs, its own refusals and changes of policy", async () => {
  await using product = newProduct();
  using gateway = new StandInGateway();
  await setPolicy(product, FULL);
  await product.startApp();
  product.startNodeHost({ gateway, displayName: "audited", execHost: "local" });
  const both = () => [gateway.invoke("system.run", { command: ["true"] }), exec(product, "--", "true")];
  await Promise.all([both(), both(), both()].flat());
  await gateway.invoke("system.run", { command: ["true"], env: { LD_PRELOAD: "hush" } });
  await gateway.invoke("system.run.prepare", { command: ["true"], cwd: "/absent" });
  const file = { version: 1, socket: { token: "hush" }, defaults: { security: "deny", ask: "off" } };
  const { hash } = (await gateway.invoke("system.execApprovals.get", {})).payload;
  for (const baseHash of ["stale", hash]) await gateway.invoke("system.execApprovals.set", { file, baseHash });
  await setPolicy(product, FULL);
  await gateway.invoke("system.execApprovals.get", {});

  const all = await records(product);
  expect(JSON.stringify(all)).not.toContain("hush");
  const runs = all.filter(({ kind }) => kind === "run").map(({ origin }) => origin);
  expect(runs.sort().join()).toBe("cli,cli,cli,node-host,node-host,node-host");
  const node = { origin: "node-host", peer: `Gateway 127.0.0.1:${gateway.port}` };
  const change = { before: "defaults.security: full", after: "defaults.security: deny; socket.token: (replaced)" };
  expect(all.slice(7)).toMatchObject([
    { ...node, kind: "refusal", reason: expect.stringContaining("LD_PRELOAD") },
    { ...node, kind: "refusal", reason: 'cwd-unbound: "/absent" is not a directory' },
    { ...node, ...change, verdict: "deny" },
    { ...node, ...change, verdict: "allow" },
    { origin: "outside", before: "defaults.security: deny", after: "defaults.security: full" },
  ]);
});

test("settings and rules are recorded once for each change, without secrets", async () => {
  await using product = newProduct();
  await product.cli(["settings", "set", "camera.inputs", "rtsp://me:hush@door.local/hush?key=hush"]);
  await product.startApp();
  writeFileSync(join(product.profile.hostDir, "rules.json5"), '\ufeff{rules: [{decision: "deny", argv: ["rm"]},]}\r\n');
  await waitFor("the edit's record", async () => (await records(product)).length > 1);
  expect(await records(product)).toMatchObject([
    { origin: "cli", command: "settings", after: 'camera.inputs: ["rtsp://door.local/***"]' },
    { origin: "outside", command: "rules", after: '{"decision":"deny","argv":["rm"]}' },
  ]);
});

test("a damaged store stops commands, is left as it is, and service returns without a restart", async () => {
  await using product = newProduct();
  await setPolicy(product, FULL);
  await product.startApp();
  await exec(product, "--", "echo", "the log now holds every page");
  rmSync(storeOf(product));
  const damage = "not a database ".repeat(100);
  writeFileSync(storeOf(product), damage);
  const stderr = expect.stringContaining("It is damaged");
  expect(await exec(product, "--", "touch", "ran")).toMatchObject({ exitCode: 125, stderr });
  expect(await product.cli(["audit", "--json"])).toMatchObject({ exitCode: 3, stdout: "", stderr });
  expect(existsSync(join(product.home, "ran"))).toBe(false);
  expect(readFileSync(storeOf(product), "utf8")).toBe(damage);
  rmSync(storeOf(product));
  expect((await exec(product, "--", "true")).exitCode).toBe(0);
  expect(await ofKind(product, "run")).toMatchObject([{ command: "true" }]);
});

test("records are bounded in age, number and size, and a long listing is whole", async () => {
  await using product = newProduct();
  using state = new State(product.profile, product.env);
  const event = { kind: "answer", origin: "app" } as const;
  void state.database.write((db) => {
    insertRecord(db, { ...event, command: "surplus" }, Date.now());
    db.run("INSERT INTO audit (id, atMs, kind, origin) VALUES (?, 1, 'too old', 'app')", [MAX_RECORDS]);
    for (let count = 0; count < 1200; count++) insertRecord(db, event, Date.now() - (count % 2) * 7_200_000);
  });
  state.audit.record({ ...event, command: ["echo", "x".repeat(1_000_000)] });
  const all = await records(product);
  expect(all).toHaveLength(1201);
  expect(all.at(-1).command).toMatch(/^echo x{3995}\.\.\. \(truncated\)$/);
  expect(await records(product, "--since", "1h")).toHaveLength(601);
});

test("a command gets its credentials, and neither jobs nor the store does", async () => {
  await using product = newProduct();
  await setPolicy(product, FULL);
  await product.startApp();
  const secrets = ["-H", "Authorization: Bearer hush", "--password", "hush", "https://me:hush@host"];
  const job = product.start("openclaw-mac", ["exec", "--", "sh", "-c", 'echo "$@"; sleep 60', "sh", ...secrets]);
  await job.waitForOutput(/Bearer hush --password hush/);
  const masked = expect.stringContaining('-H "Authorization: Bearer ***" --password *** https://me:***@host');
  expect(JSON.parse((await product.cli(["jobs", "list", "--json"])).stdout)).toMatchObject([{ command: masked }]);
  expect(await ofKind(product, "run")).toMatchObject([{ command: masked }]);

  using state = new State(product.profile, product.env);
  const text = "curl -u me:hush --token hush";
  state.audit.record({ kind: "grant", origin: "app", command: text, reason: text, before: text, after: text });
  expect(await ofKind(product, "grant")).toMatchObject([{ after: "curl -u me:*** --token ***" }]);
  expect(JSON.stringify(await records(product))).not.toContain("hush");
});
