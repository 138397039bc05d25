// Who vouches for a command, the folder question and the way out, on the compiled app and the real kernel.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { underSandbox } from "../../src/policy/confinement.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { json, pending } from "../policy/grants/support.ts";
import { ASK_ON_MISS, askApp } from "../support/exec.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { writeSettings } from "../support/settings.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { waitFor } from "../support/wait.ts";

const product = newProduct({ MY_API_TOKEN: "made-up", GH_TOKEN: "made-up-too" });
const { home, profile } = product;
const KEY = "cat ~/.ssh/key";
const send = (text, cwd = home) => askApp(product, ["/bin/sh", "-c", text], { cwd });
const readsKey = async (reply) => (await reply).payload.stdout === "made-up key\n";
const answer = async (verb, ...flags) => {
  const [request] = await pending(product);
  await json(product, "approvals", verb, request.id, ...flags);
  return request;
};
function folder(name) {
  mkdirSync(join(home, name), { recursive: true });
  return join(home, name);
}
async function under(policy, settings = {}) {
  writeSettings(profile, {
    "approvals.terminal": true,
    "approvals.timeoutSeconds": 120,
    "sandbox.mode": "auto",
    ...settings,
  });
  await setPolicy(product, policy);
}

beforeAll(async () => {
  writeFileSync(join(folder(".ssh"), "key"), "made-up key\n");
  await under({});
  await product.startApp();
});
afterAll(() => product[Symbol.asyncDispose]());

test("a command that only the policy full allows is confined, and told of the way out", async () => {
  const { stdout, stderr, exitCode } = (await send(KEY)).payload;
  expect([stdout, exitCode]).toEqual(["", 1]);
  expect(stderr.trimEnd().split("\n")).toEqual(
    [/Permission denied|not permitted/, /probably blocked .*\.ssh/, /# unconfined: REASON/].map(expect.stringMatching),
  );
  expect(await json(product, "policy", "check", "--text", KEY)).toMatchObject({ verdict: "allow", confined: true });
  expect((await json(product, "audit")).at(-1)).toMatchObject({ kind: "run", confined: true });
});

test("a listed, an approved and the owner's own command are not, unless the mode is always", async () => {
  const ownerReads = async (...flags) => (await product.cli(["exec", ...flags, "--", "sh", "-c", KEY])).stdout !== "";
  for (const [mode, vouches] of [
    ["auto", true],
    ["always", false],
  ]) {
    await under({ agents: { main: { allowlist: ["cat"] } } }, { "sandbox.mode": mode });
    expect([await readsKey(send(KEY)), await readsKey(send(`${KEY}; id >/dev/null`))]).toEqual([vouches, false]);
    expect([await ownerReads(), await ownerReads("--confined")]).toEqual([true, false]);
    await under(ASK_ON_MISS, { "sandbox.mode": mode });
    const reply = send(KEY);
    expect((await answer("allow")).confined).toBe(!vouches);
    expect(await readsKey(reply)).toBe(vouches);
  }
  await under({}, { "sandbox.mode": "off" });
  expect([
    await readsKey(send(KEY)),
    await readsKey(send(`# unconfined: x\n${KEY}`)),
    await ownerReads("--confined"),
  ]).toEqual([true, true, false]);
});

test("a Gateway cannot claim to be the owner, nor a machine's approval to be a person's", async () => {
  await under({ defaults: { askFallback: "full" } });
  // A stand-in, since the real Gateway would not pass these on.
  using gateway = new StandInGateway();
  const host = product.startNodeHost({ gateway, displayName: "claims" });
  const params = { command: ["cat", join(home, ".ssh/key")], cwd: home, agentId: "main" };
  const { plan } = (await gateway.invoke("system.run.prepare", params)).payload;
  const planned = { command: plan.argv, systemRunPlan: plan };
  const claims = [
    { runAs: "owner", sessionKey: "cli" },
    ...["ask-fallback", "auto-review"].map((approvalSource) => ({ ...planned, approvalSource })),
  ];
  for (const claim of claims)
    expect((await gateway.invoke("system.run", { ...params, ...claim })).payload).toMatchObject({
      stdout: "",
      exitCode: 1,
    });
  await host.stop();
});

test("a credential is not inherited, unless the owner keeps it", async () => {
  const printed = async () => (await send('echo "$MY_API_TOKEN,$GH_TOKEN"')).payload.stdout;
  await under({});
  expect(await printed()).toBe(",\n");
  await under({}, { "sandbox.keepEnv": ["MY_API_TOKEN", "GH_TOKEN"] });
  expect(await printed()).toBe("made-up,made-up-too\n");
});

test("a folder is asked about once, by its repository's root, however many commands wait", async () => {
  const [root, inner] = [folder("repo"), folder("repo/src")];
  folder("repo/.git");
  const replies = [send("touch a", inner), send(`cd ${inner} && touch b`)];
  expect(await answer("allow")).toMatchObject({ folder: root, confined: true });
  for (const reply of [...replies, send("touch c", root)]) expect((await reply).payload.success).toBe(true);
  expect((await json(product, "audit")).filter(({ kind, cwd }) => kind === "answer" && cwd === root)).toHaveLength(1);
});

test("with a refusal, no answer or nobody to ask, the command runs and the folder is read-only", async () => {
  const triesIn = async (name) => (await send("echo ran; touch a", folder(name))).payload;
  const READ_ONLY = (name) => ({
    stdout: "ran\n",
    stderr: expect.stringContaining(`folders allow ${join(home, name)}`),
  });
  const refused = triesIn("refused");
  await answer("deny");
  expect([await refused, await triesIn("refused")]).toMatchObject([READ_ONLY("refused"), READ_ONLY("refused")]);
  await under({}, { "approvals.timeoutSeconds": 0.05 });
  expect(await triesIn("missed")).toMatchObject(READ_ONLY("missed"));
  await under({});
  expect(await triesIn("missed")).toMatchObject(READ_ONLY("missed"));
  await under({}, { "approvals.terminal": false });
  expect(await triesIn("unasked")).toMatchObject(READ_ONLY("unasked"));
});

test("the way out asks the owner with the agent's words, can be granted, and is refused with nobody to ask", async () => {
  const line = `# unconfined: I need the key\n${KEY}`;
  await under({}, { "approvals.terminal": false });
  expect((await send(line)).error.message).toMatch(/approval required\n.*outside the sandbox/);
  await under({});
  const denied = send(line);
  expect(await answer("deny")).toMatchObject({ agentSays: "I need the key", confined: false });
  expect((await denied).error.reason).toBe("user-denied");
  const granted = send(line);
  await answer("allow", "--scope", "exact");
  expect([await readsKey(granted), await readsKey(send(line))]).toEqual([true, true]);
});

test("jobs says which commands are confined", async () => {
  await under({});
  const reply = send("sleep 600");
  const [job] = await waitFor("the job", async () => {
    const jobs = await json(product, "jobs", "list");
    return jobs.length > 0 && jobs;
  });
  expect(job.confined).toBe(true);
  await waitFor("the cancel", async () => (await json(product, "jobs", "cancel", job.id)).state === "cancelled");
  expect((await reply).payload.success).toBe(false);
});

test("where there is no sandbox, a command asks or is refused, and never runs unconfined in silence", () => {
  const allowed = { kind: "allow", basis: "full", covers: [], listed: false, reasons: [] };
  const kindUnder = (mode, request = {}, verdict = allowed) =>
    underSandbox(verdict, { ...readRunRequest({ command: ["id"] }), ...request }, { mode, unavailable: "no Landlock" })
      .verdict.kind;
  const [once, listed] = [{ approval: { kind: "allow-once" } }, { ...allowed, listed: true }];
  expect([kindUnder("auto"), kindUnder("always", {}, listed), kindUnder("always", once)]).toEqual([
    "ask",
    "ask",
    "ask",
  ]);
  expect([kindUnder("auto", { approval: { kind: "ask-fallback" } }), kindUnder("off", { runAs: "confined" })]).toEqual([
    "deny",
    "deny",
  ]);
  expect([
    kindUnder("off"),
    kindUnder("auto", once),
    kindUnder("auto", {}, listed),
    kindUnder("always", { ...once, answeredHere: true }),
  ]).toEqual(Array(4).fill("allow"));
});
