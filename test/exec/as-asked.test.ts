// What runs is what was asked for, on the compiled app.

import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exactArgPattern } from "../../src/policy/allowlist/entries.ts";
import { grantId } from "../../src/policy/grants/identity.ts";
import { State } from "../../src/state/state.ts";
import { json, pending } from "../policy/grants/support.ts";
import { ASK_ON_MISS, askApp, storedIn } from "../support/exec.ts";
import { LINUX } from "../support/platform.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { writeSettings } from "../support/settings.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";

const bin = scratchDir();
const product = newProduct({ PATH: `${bin}:/usr/bin:/bin`, PWD: "/usr/share", OLDPWD: "/usr" });
const { home } = product;
const script = (path, text) => writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
const list = (...allowlist) =>
  setPolicy(product, { defaults: { security: "allowlist", ask: "off" }, agents: { main: { allowlist } } });
async function printed(argv, fields) {
  const { payload, error } = await askApp(product, argv, fields);
  return payload?.stdout.trim() ?? error.reason;
}

// A stand-in, since only the node's side of prepare matters here.
const gateway = new StandInGateway();
beforeAll(async () => {
  script(join(bin, "look"), 'echo "$0"');
  symlinkSync("look", join(bin, "erase"));
  writeSettings(product.profile, { "approvals.terminal": true });
  await product.startApp();
  product.startNodeHost({ gateway, displayName: "as-asked" });
});
afterAll(async () => {
  await product[Symbol.asyncDispose]();
  gateway[Symbol.dispose]();
});

const prepare = async (params) =>
  (await gateway.invoke("system.run.prepare", { cwd: home, agentId: "main", ...params })).payload.plan;
const runApproved = (plan) =>
  gateway.invoke("system.run", {
    command: plan.argv,
    cwd: plan.cwd,
    agentId: "main",
    systemRunPlan: plan,
    approved: true,
  });

test("a program runs under the name and path that were asked for, listed or approved", async () => {
  mkdirSync(join(home, "venv"));
  symlinkSync(join(bin, "look"), join(home, "venv/python"));
  await list("erase", join(bin, "look"), "ls");
  expect(await printed(["erase"])).toBe(join(bin, "erase"));
  expect(await printed([join(home, "venv/python")])).toBe(join(home, "venv/python"));
  expect((await askApp(product, ["/bin/sh", "-lc", "ls absent"])).payload.stderr).toStartWith("ls: ");
  await list();
  expect((await runApproved(await prepare({ command: ["erase"] }))).payload.stdout).toBe(`${bin}/erase\n`);
});

test("a wrapper is kept, and must be the real one", async () => {
  await list("sleep", "nice", "printenv");
  if (LINUX) expect((await askApp(product, ["timeout", "0.05", "sleep", "600"])).payload.exitCode).toBe(124);
  expect(await printed(["env", "CI=7", "printenv", "CI"])).toBe("7");
  script(join(bin, "nohup"), "echo impostor");
  expect(await printed(["nohup", "sleep", "0"])).toBe("allowlist-miss");
});

test.each([
  ["program", []],
  ["exact", []],
  ["program", ["--for", "1h"]],
])("a %s grant %j covers one name of a file", async (scope, lifetime) => {
  for (const [granted, other] of [
    ["look", "erase"],
    ["erase", "look"],
  ]) {
    await setPolicy(product, ASK_ON_MISS);
    const first = printed([granted]);
    const { grant } = await json(
      product,
      "approvals",
      "allow",
      (await pending(product))[0].id,
      "--scope",
      scope,
      ...lifetime,
    );
    await first;
    const verdictOf = async (name) =>
      JSON.parse((await product.cli(["policy", "check", "--json", "--text", name])).stdout).verdict;
    expect([await verdictOf(granted), await verdictOf(other)]).toEqual(["allow", "ask"]);
    expect(await json(product, "grants", "revoke", grant.id)).toMatchObject({ id: grant.id });
  }
});

test("a grant without a name covers the one that the records show, or else the file's own", async () => {
  const pattern = join(bin, "look");
  const both = async (...args) => [await printed(["look", ...args]), await printed(["erase", ...args])];
  const [look, erase, miss] = [pattern, join(bin, "erase"), "allowlist-miss"];
  await list({ id: "0000000a", pattern });
  expect(await both()).toEqual([look, miss]);
  await list({ id: "0000000b", pattern, lastUsedCommand: '/bin/sh -lc "erase x"' });
  expect(await both()).toEqual([miss, erase]);

  using state = new State(product.profile, product.env);
  const id = grantId("old", { pattern });
  const reason = `grant ${id}, until revoked: ${pattern}`;
  await state.audit.begin({ kind: "grant", origin: "cli", command: "erase a", reason });
  await state.audit.begin({ kind: "answer", origin: "cli", command: "erase b", reason: "allow-always, by the CLI" });
  await list({ id, pattern, lastUsedCommand: "look" });
  expect(await both()).toEqual([miss, erase]);
  await list({ pattern, argPattern: exactArgPattern(["b"], home), source: "allow-always" });
  expect(await both("b")).toEqual([miss, erase]);
});

test("the directory is the one asked for, and PWD says so", async () => {
  for (const name of ["a", "a "]) mkdirSync(join(home, name));
  symlinkSync("a", join(home, "link"));
  await list("printenv");
  expect(await printed(["printenv", "PWD", "OLDPWD"], { cwd: join(home, "a ") })).toBe(join(home, "a"));
  expect((await askApp(product, ["printenv", "PWD"], { cwd: join(home, "a ") })).payload.stdout).toBe(`${home}/a \n`);
  expect(await printed(["printenv", "PWD"], { cwd: join(home, "link") })).toBe(join(home, "a"));
  expect((await prepare({ command: ["pwd"], cwd: join(home, "a ") })).cwd.trim()).toBe(`${home}/a /`);
  expect((await askApp(product, ["printenv"], { cwd: join(home, " a") })).error.message).toContain(`"${home}/ a"`);
});

test.each([{ command: ["printenv", "\ud800"] }, { cwd: "/tmp/\udc80" }, { env: { A: "\ud800" } }])(
  "%j is refused, not altered",
  async (fields) => {
    expect((await askApp(product, ["printenv"], fields)).error).toMatchObject({
      code: "INVALID_REQUEST",
      message: expect.stringContaining("Unicode"),
    });
  },
);

test("in a login shell the owner's PATH comes first, whatever the profile sets", async () => {
  script(join(bin, "uname"), "echo the owner’s");
  writeFileSync(join(home, ".profile"), "PATH=/usr/bin:/bin\n");
  await setPolicy(product, {});
  expect(await printed(["/bin/sh", "-lc", "uname"])).toBe("the owner’s");
});

test("the last use of an entry is noted without its credentials", async () => {
  await list("echo");
  await printed(["echo", "--password", "hunter2", "https://me:hunter2@host"]);
  const { lastUsedCommand } = (await storedIn(product)).document.agents.main.allowlist[0];
  expect(lastUsedCommand).toStartWith("echo --password ");
  expect(lastUsedCommand).not.toContain("hunter2");
});

test.each(["cd a && ./job.sh", "echo go; sh a/job.sh > /dev/null", ". a/job.sh"])(
  "an approval of %j is bound to its script",
  async (line) => {
    await list();
    script(join(home, "a/job.sh"), "true");
    const plan = await prepare({ command: ["/bin/sh", "-lc", line] });
    expect(await runApproved(plan)).toMatchObject({ payload: { success: true } });
    script(join(home, "a/job.sh"), "false");
    expect((await runApproved(plan)).error.message).toContain("changed before execution");
  },
);

test("a huge script is bound without being hashed", async () => {
  const path = join(home, "huge.sh");
  script(path, "exit 0");
  truncateSync(path, 2 ** 31);
  const plan = await prepare({ command: ["sh", path] });
  expect(plan.mutableFileOperand).toBeUndefined();
  script(path, "exit 1");
  expect((await runApproved(plan)).error.message).toContain("changed before execution");
});
