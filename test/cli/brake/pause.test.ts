// For the node host the Gateway is a stand-in: only our side of a pause is under test.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Pause } from "../../../src/state/pause.ts";
import { State } from "../../../src/state/state.ts";
import { startAppNode } from "../../support/app-node.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { isRunning } from "../../support/processes.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { waitFor } from "../../support/wait.ts";

const FULL = { security: "full", ask: "off" };
const json = async (product, ...args) => JSON.parse((await product.cli([...args, "--json"])).stdout);
const pauses = async (product) =>
  (await json(product, "audit"))
    .filter(({ command }) => command === "pause")
    .map(({ origin, after }) => `${origin} ${after}`);

/** A command that only SIGKILL ends. */
function stubborn({ home }) {
  const file = join(home, "pid");
  const pid = () => waitFor("the command", () => existsSync(file) && Number(readFileSync(file, "utf8")));
  return { argv: ["sh", "-c", `trap '' TERM; echo $$ > ${file}; sleep 600`], pid };
}

test("a pause has ended commands and prompts when it returns, outlasts a restart, and is recorded once", async () => {
  await using product = newProduct();
  await setPolicy(product, { defaults: FULL, agents: { guest: { security: "allowlist", ask: "always" } } });
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
  const app = await product.startApp();
  const command = stubborn(product);
  product.start("openclaw-mac", ["exec", "--", ...command.argv]);
  const asking = product.cli(["exec", "--agent", "guest", "--", "true"]);
  const pid = await command.pid();
  await waitFor("the prompt", async () => (await json(product, "approvals", "pending")).length === 1);

  const both = await Promise.all([json(product, "pause"), json(product, "pause")]);
  expect(isRunning(pid)).toBe(false);
  expect(both.map(({ paused, changed }) => `${paused} ${changed}`).sort()).toEqual(["true false", "true true"]);
  expect(await json(product, "approvals", "pending")).toEqual([]);
  expect(await asking).toMatchObject({ exitCode: 126, stderr: expect.stringContaining("paused") });

  await app.stop();
  await product.startApp();
  expect(await json(product, "status")).toMatchObject({ paused: true });
  expect((await product.cli(["status"])).stdout).toContain("paused");
  expect((await product.cli(["exec", "--", "true"])).exitCode).toBe(126);
  expect(await json(product, "resume")).toEqual({ paused: false, changed: true });
  expect((await product.cli(["exec", "--", "true"])).exitCode).toBe(0);
  expect(await json(product, "resume")).toEqual({ paused: false, changed: false });
  expect(await json(product, "status")).not.toHaveProperty("paused");
  expect(await pauses(product)).toEqual(["cli on", "cli off"]);
});

test("a pause takes the app off its Gateway with the approvals that wait, and resume brings it back", async () => {
  await using node = await startAppNode({ settings: { "approvals.terminal": true } });
  const { product, operator, nodeId } = node;
  const request = { command: "uname", commandArgv: ["uname"], cwd: "/", host: "node", nodeId, twoPhase: true };
  const systemRunPlan = { argv: ["uname"], cwd: "/", commandText: "uname", agentId: null, sessionKey: null };
  const { id } = await operator.request("exec.approval.request", { ...request, systemRunPlan });
  await waitFor("the prompt", async () => (await json(product, "approvals", "pending")).length === 1);
  expect(await json(product, "pause")).toEqual({ paused: true, changed: true });
  expect(await json(product, "approvals", "pending")).toEqual([]);
  await operator.request("exec.approval.resolve", { id, decision: "deny" }).catch(() => {});
  await product.cli(["resume"]);
  await node.paired();
  expect(await node.invoke("system.which", { bins: ["sh"] })).toMatchObject({ bins: { sh: expect.any(String) } });
});

test("a command of the app's may pause, but not resume, start, stop or restart", async () => {
  await using product = newProduct();
  await setPolicy(product, { defaults: FULL });
  await product.startApp();
  const inside = (name) => product.cli(["exec", "--", binaryPath("openclaw-mac"), name, "--json"]);
  for (const { stderr } of await Promise.all(["resume", "start", "stop", "restart"].map(inside)))
    expect(JSON.parse(stderr).error.code).toBe("owner_only");
  await inside("pause");
  expect(await json(product, "status")).toMatchObject({ paused: true });
});

test("with no app, a pause binds a node host that runs commands itself", async () => {
  await using product = newProduct();
  using gateway = new StandInGateway();
  await setPolicy(product, { defaults: FULL });
  await product.cli(["settings", "set", "sandbox.mode", "off"]);
  product.startNodeHost({ gateway, displayName: "paused", execHost: "local" });
  const run = (command) => gateway.invoke("system.run", { command });
  const command = stubborn(product);
  const running = run(command.argv);
  const pid = await command.pid();
  expect(await json(product, "pause")).toEqual({ paused: true, changed: true });
  expect(isRunning(pid)).toBe(false);
  expect((await running).error.message).toContain("cancelled");
  expect((await run(["true"])).error.message).toContain("paused");
  expect(await json(product, "pause")).toEqual({ paused: true, changed: false });
  await product.cli(["resume"]);
  expect((await run(["true"])).payload.success).toBe(true);
  expect((await product.cli(["status", "--no-launch"])).exitCode).toBe(2);
});

test("the app's own pause is stored and recorded once, and holds even if it cannot be stored", async () => {
  const product = newProduct();
  using state = new State(product.profile, product.env);
  using pause = new Pause(state);
  pause.set(true);
  pause.set(true);
  expect(await json(product, "resume")).toEqual({ paused: false, changed: true });
  await waitFor("the resume", () => !pause.active);
  expect(await pauses(product)).toEqual(["app on", "cli off"]);

  const { profile } = newProduct();
  mkdirSync(profile.profileDir);
  writeFileSync(profile.hostDir, "");
  using unstored = new Pause({ profile, audit: state.audit });
  unstored.set(true);
  expect(() => unstored.guard(new AbortController().signal)).toThrow("paused");
});
