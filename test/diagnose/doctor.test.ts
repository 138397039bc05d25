import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serveOperations } from "../../src/api/operation-server.ts";
import { runChecks } from "../../src/diagnose/doctor/checks.ts";
import { signature } from "../../src/diagnose/doctor/programs.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { startAppNode } from "../support/app-node.ts";
import { DISPLAY_PROGRAMS, startDisplay } from "../support/display.ts";
import { socketOf } from "../support/exec.ts";
import { DIST, Running } from "../support/harness/product.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

/** The checks by name. Every report is also held to what all of them promise. */
async function doctor(product, env = {}) {
  const { exitCode, stdout } = await product.cli(["doctor", "--json"], { env });
  const { ok, checks } = JSON.parse(stdout);
  const passed = checks.every(({ status }) => status !== "failed");
  expect([ok, exitCode]).toEqual([passed, passed ? 0 : 3]);
  expect(checks.filter(({ status, fix }) => /failed|warning/.test(status) && !fix)).toEqual([]);
  return { ok, text: stdout, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
}

const once = (product, test) =>
  waitFor("the doctor's finding", () => doctor(product).then((report) => test(report) && report));

/** Pastes a fix, or the command quoted in it, into a shell. */
async function follow(product, { fix }) {
  const env = { ...product.env, PATH: `${DIST}:${product.env.PATH}` };
  const { exitCode, stderr } = await new Running(["/bin/sh", "-c", /^Run "(.*?)"/.exec(fix)?.[1] ?? fix], {
    env,
  }).finished();
  expect([exitCode, stderr]).toEqual([0, ""]);
}

const snapshot = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .map((entry) => [join(entry.parentPath, entry.name), entry.isFile()] as const)
    .map(([path, isFile]) => `${path} ${isFile && Bun.hash(readFileSync(path))}`)
    .sort();

test("in a new home it creates nothing, and its fix starts the profile's app", async () => {
  const product = newProduct({ OPENCLAW_PROFILE: "work" });
  const { app, policy, text } = await doctor(product);
  expect(text.match(/"failed"/g)).toHaveLength(1);
  expect([app.detail, policy.status]).toEqual(["The app is not running.", "ok"]);
  expect((await product.cli(["doctor"])).stdout).toStartWith("FAILED\tapp\tThe app is not running.\n\t\tFix: ");
  expect(readdirSync(product.home)).toEqual([]);

  await follow({ env: { ...product.env, OPENCLAW_PROFILE: undefined } }, app);
  const cured = await doctor(product);
  process.kill(Number(/Process (\d+)/.exec(cured.app.detail)[1]));
  expect(cured.ok).toBe(true);
});

test("it tries the sandbox, unless that is off", async () => {
  const product = newProduct();
  expect((await doctor(product)).sandbox).toMatchObject({
    status: "ok",
    detail: expect.stringMatching(/hidden.*write.*signal.*socket.*network/),
  });
  await product.cli(["settings", "set", "sandbox.mode", "off"]);
  expect((await doctor(product)).sandbox.status).toBe("skipped");
});

test("it leaves a used home as it is, and migrates no older database", async () => {
  await using product = newProduct();
  await (await product.startApp()).stop();
  mkdirSync(product.profile.hostDir, { recursive: true });
  rmSync(join(product.profile.hostDir, "host.sqlite"), { force: true });
  const older = new Database(join(product.profile.hostDir, "host.sqlite"));
  older.run("PRAGMA journal_mode = WAL; PRAGMA user_version = 1");
  older.close();
  const before = snapshot(product.home);
  expect((await doctor(product))["store.host"].status).toBe("ok");
  expect(snapshot(product.home)).toEqual(before);
});

test.each([
  ["config", "openclaw.json", "{gateway: {auth: {token: hunter2}}}", "line 1"],
  ["settings", "host/settings.json5", "{camera: {enabeld: true}}", "enabeld"],
  ["rules", "host/rules.json5", '{rules: [\n{decision: "never", argv: ["git"]}]}', "line 2"],
  ["store.host", "host/host.sqlite", "hunter2 ".repeat(100), "damaged"],
  ["store.shared", "state/openclaw.sqlite", "hunter2 ".repeat(100), "not a database"],
  ["sockets", "mac-admin.sock", "hunter2", "not a socket"],
  ["tokens", "mac-control.token", "hunter2 ".repeat(100), "longer than"],
])("a broken file fails %s, and is neither quoted nor touched", async (name, file, content, phrase) => {
  const product = newProduct();
  const path = join(product.profile.stateDir, file);
  writePrivateFile(path, content);
  const report = await doctor(product);
  expect(report[name]).toMatchObject({ status: "failed", detail: expect.stringContaining(phrase) });
  expect(report.text).not.toContain("hunter2");
  expect(readFileSync(path, "utf8")).toBe(content);
  rmSync(path);
  expect((await doctor(product))[name].status).not.toBe("failed");
});

describe("with the app running", () => {
  const product = newProduct();
  const { stateDir } = product.profile;
  let app: Running;
  beforeAll(async () => {
    app = await product.startApp();
  });
  afterAll(() => product[Symbol.asyncDispose]());

  test.each([
    ["sockets", "exec-approvals.sock", 0o666],
    ["sockets", "mac-control.sock", 0o666],
    ["sockets", ".", 0o777],
    ["tokens", "state/openclaw.sqlite", 0o644],
  ])("%s fails for the mode of %s, until its fix is pasted", async (name, file, mode) => {
    chmodSync(join(stateDir, file), mode);
    const { [name]: check } = await doctor(product);
    expect(check.status).toBe("failed");
    await follow(product, check);
    expect((await doctor(product)).ok).toBe(true);
  });

  test("an exposed token is cured by removing it and restarting", async () => {
    const path = join(stateDir, "mac-control.token");
    const secrets = [readFileSync(path, "utf8"), (await socketOf(product)).token];
    chmodSync(path, 0o644);
    const { tokens, text } = await doctor(product);
    expect(secrets.filter((secret) => text.includes(secret))).toEqual([]);
    await follow(product, tokens);
    await app.stop();
    app = await product.startApp();
    expect((await doctor(product)).ok).toBe(true);
  });

  test("a directory that only the terminal searches is added by the fix", async () => {
    const tools = join(product.home, "it's mine");
    mkdirSync(tools);
    const env = { PATH: `${tools}/:${product.env.PATH}` };
    const { path } = await doctor(product, env);
    expect(path.status).toBe("warning");
    await follow(product, path);
    expect((await doctor(product, env)).path.status).toBe("ok");
  });

  test("an open policy without the sandbox is a warning until its fix is run, and so is an entry that cannot match", async () => {
    await product.cli(["settings", "set", "sandbox.mode", "off"]);
    const { policy } = await doctor(product);
    expect(policy).toMatchObject({ status: "warning", detail: expect.stringContaining("unconfined") });
    await follow(product, policy);
    expect((await doctor(product)).policy.status).toBe("ok");
    await setPolicy(product, { agents: { main: { allowlist: [{ pattern: "/no/such/tool" }] } } });
    expect((await doctor(product)).policy.detail).toContain("/no/such/tool");
  });

  test("a stuck app does not hold up the other checks", async () => {
    process.kill(app.pid, "SIGSTOP");
    const report = await doctor(product).finally(() => process.kill(app.pid, "SIGCONT"));
    expect([report.app.detail, report.config.status]).toEqual([expect.stringContaining("did not answer"), "ok"]);
  });
});

test("a missing ssh fails the tunnel and is named", async () => {
  await using product = newProduct({ PATH: scratchDir() });
  const remote = { transport: "ssh", sshTarget: `127.0.0.1:${freePort()}`, url: `ws://127.0.0.1:${freePort()}` };
  writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
  await product.startApp();
  const report = await once(product, ({ gateway }) => gateway.status === "failed");
  for (const name of ["tunnel", "programs"])
    expect(report[name]).toMatchObject({ status: "failed", detail: expect.stringContaining("ssh") });
});

test("on the real Gateway, approving the printed requests cures pairing, and a wrong token fails the link", async () => {
  await using node = await startAppNode({ pair: false });
  const { product, operator, gateway } = node;
  const approved = [];
  const report = await once(product, ({ pairing }) => {
    const [, queue, requestId] = /openclaw (device|node)s approve (\S+)/.exec(pairing.fix) ?? [];
    if (requestId && !approved.some(({ id }) => id === requestId))
      approved.push({ id: requestId, queue, reply: operator.request(`${queue}.pair.approve`, { requestId }) });
    return pairing.status === "ok";
  });
  await Promise.all(approved.map(({ reply }) => reply));
  expect(approved.at(-1).queue).toBe("node");
  expect([report.ok, report.gateway.status, report.commands.status]).toEqual([true, "ok", "ok"]);
  expect(report.text).not.toContain(gateway.token);

  await using other = newProduct();
  await other.startApp();
  const useToken = (stdin) => other.cli(["primary", "set", "--direct-url", gateway.url, "--token-stdin"], { stdin });
  await useToken("hunter2");
  expect((await once(other, ({ gateway: link }) => link.status === "failed")).text).not.toContain("hunter2");
  await useToken(gateway.token);
  await once(other, ({ gateway: link }) => link.status === "ok");
});

describeWith(DISPLAY_PROGRAMS, "with a desktop", () => {
  test("it names the programs and permissions that the app lacks, not those that the terminal has", async () => {
    await using display = await startDisplay();
    await using product = newProduct(display.env);
    await product.startApp(["--attach-only"], { env: { PATH: scratchDir() } });
    const { programs, permissions } = await doctor(product);
    expect(programs).toMatchObject({ status: "warning", fix: expect.stringContaining("Install ffmpeg") });
    expect(permissions).toMatchObject({ status: "warning", detail: "notifications is missing." });
  });
});

test("an app of another release is named", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const status = JSON.parse((await product.cli(["status", "--json"])).stdout);
  await app.stop();
  // Stands in for an older app: a real one's status with another version.
  const handlers = { status: () => ({ ...status, app: { ...status.app, version: "0.0.1-old" } }) };
  const older = serveOperations("control", product.profile, handlers, () => {});
  const { version } = await doctor(product).finally(older.stop);
  expect(version).toMatchObject({ status: "failed", detail: expect.stringContaining("0.0.1-old") });
  await product.startApp();
  expect((await doctor(product)).version.status).toBe("ok");
});

// A script stands in for codesign: this shows what we ask of it, not how the real one answers.
test.each([
  ["ok", "echo 'Authority=Developer ID Application: Example' >&2"],
  ["warning", "echo Signature=adhoc >&2"],
  ["failed", "echo 'a sealed resource is missing or invalid' >&2; exit 1"],
] as const)("the signature is %s", async (status, answer) => {
  const dir = scratchDir();
  writeFileSync(join(dir, "codesign"), `#!/bin/sh\nprintf '[%s]' "$@" >>${dir}/calls\n${answer}\n`, { mode: 0o755 });
  const finding = await signature(
    "/My Apps/OpenClaw.app/Contents/MacOS/OpenClaw",
    { PATH: dir },
    new AbortController().signal,
  );
  expect(finding.status).toBe(status);
  expect(readFileSync(join(dir, "calls"), "utf8")).toStartWith("[--verify][--deep][--strict][/My Apps/OpenClaw.app]");
});

test("a check that hangs fails alone, with its fix", async () => {
  const hangs = { name: "hangs", fix: "Kick it.", run: () => new Promise<never>(() => {}) };
  const passes = { name: "passes", fix: "", run: () => ({ status: "ok" as const, detail: "" }) };
  expect(await runChecks([hangs, passes], 20)).toMatchObject([{ status: "failed", fix: "Kick it." }, { status: "ok" }]);
});
