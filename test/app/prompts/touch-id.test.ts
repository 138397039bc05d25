// The real queue, judge and macOS back end, with the recorder in place of LocalAuthentication.
import { expect, test } from "bun:test";
import { realpathSync } from "node:fs";
import { setUpExecution } from "../../../src/app/execution.ts";
import { InputQueue } from "../../../src/desktop/input-queue.ts";
import { authenticate } from "../../../src/desktop/macos/touch-id.ts";
import { readRunRequest } from "../../../src/policy/request.ts";
import { takeSnapshot } from "../../../src/policy/snapshot.ts";
import { State } from "../../../src/state/state.ts";
import { Recorder } from "../../desktop/macos/recorder.ts";
import { ASK_ON_MISS, askApp, traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

const EVALUATE = "LAContext -evaluatePolicy:localizedReason:reply:";
const CLI = { origin: "cli", by: "the CLI" } as const;
const never = new AbortController().signal;

/** `clicks` are the buttons that a program presses, one for each window. Later windows stay open. */
async function macWith(...clicks: string[]) {
  const product = newProduct();
  await setPolicy(product, {
    ...ASK_ON_MISS,
    agents: { main: { allowlist: [{ pattern: realpathSync("/bin/echo") }] } },
  });
  const state = new State(product.profile, product.env);
  for (const key of ["approvals.touchId", "approvals.terminal"] as const) await state.settings.set(key, true);
  const recorder = new Recorder({ "LAContext -canEvaluatePolicy:error:": true });
  const windows = [];
  const ask = ({ buttons, body }, signal) =>
    new Promise((resolve, reject) => {
      windows.push(body);
      if (clicks.length > 0) resolve(buttons.indexOf(clicks.shift()));
      signal.addEventListener("abort", reject);
    });
  const { executor, prompts } = setUpExecution(state, { dialogs: { ask }, authenticate }, new InputQueue(undefined));
  const sensor = (at: number) => waitFor("Touch ID", () => recorder.argumentsOf(EVALUATE)[at]);
  return {
    ...{ prompts, recorder, windows, sensor },
    async run(command: string[], { signal = never, approvedElsewhere = "" } = {}) {
      const snapshot = takeSnapshot((await state.approvals.read()).document, "main");
      const approval = approvedElsewhere ? { kind: approvedElsewhere, snapshot } : undefined;
      const request = { ...readRunRequest({ command, cwd: product.home, agentId: "main" }), approval };
      return executor.run(request, { signal }).catch((error) => error);
    },
    /** Gives the reason that the system would show. */
    async touch(at: number, isOwner: boolean) {
      const [, , reason, reply] = await sensor(at);
      reply(isOwner, 0n);
      return reason;
    },
    async [Symbol.asyncDispose]() {
      using _ = recorder;
      using _state = state;
      prompts.stop();
      await executor.stop();
      expect(recorder.leaked()).toEqual([]);
    },
  };
}

test("a click alone allows nothing: the prompt comes back until the owner is recognised", async () => {
  await using mac = await macWith("Allow once", "Always allow");
  const command = traced();
  const running = mac.run(command.argv);
  expect(await mac.touch(0, false)).toBe(`allow a command once: ${command.argv.join(" ")}`);
  await mac.sensor(1);
  expect([mac.windows.length, command.ran()]).toEqual([2, false]);
  expect(await mac.touch(1, true)).toStartWith("allow a command always: ");
  expect([await running, command.ran()]).toMatchObject([{ success: true }, true]);
});

test("a denial needs no touch", async () => {
  await using mac = await macWith("Deny");
  expect(await mac.run(traced().argv)).toMatchObject({ code: "user-denied" });
  expect(mac.recorder.calls).toEqual([]);
});

test("the CLI's answer needs it too, and a Mac that cannot ask allows nothing", async () => {
  await using mac = await macWith();
  const command = traced();
  const running = mac.run(command.argv);
  const { id } = await waitFor("the request", () => mac.prompts.list()[0]);
  const allow = () =>
    mac.prompts.answer(id, { decision: "allow-once", grant: { scope: "exact" } }, CLI, never).catch(String);
  const [refused, reason] = await Promise.all([allow(), mac.touch(0, false)]);
  expect([refused, reason]).toEqual([
    expect.stringContaining("still waits"),
    expect.stringContaining("a grant (exact)"),
  ]);
  mac.recorder.answers["LAContext -canEvaluatePolicy:error:"] = false;
  expect([await allow(), command.ran()]).toEqual([expect.stringContaining("neither Touch ID nor a password"), false]);
  mac.recorder.answers["LAContext -canEvaluatePolicy:error:"] = true;
  await Promise.all([allow(), mac.touch(1, true)]);
  expect(await running).toMatchObject({ success: true });
});

test("a request that ends closes the system's window, and a late touch allows nothing", async () => {
  await using mac = await macWith("Allow once");
  const [command, caller] = [traced(), new AbortController()];
  const running = mac.run(command.argv, { signal: caller.signal });
  await mac.sensor(0);
  caller.abort();
  await waitFor("the window to close", () => mac.recorder.argumentsOf("LAContext -invalidate")[0]);
  await mac.touch(0, true);
  await running;
  expect(command.ran()).toBe(false);
});

test("an approval from elsewhere is asked for again here, unless it adds nothing", async () => {
  await using mac = await macWith("Deny", "Deny", "Allow once");
  const once = { approvedElsewhere: "allow-once" };
  expect(await mac.run(["/bin/echo"], once)).toMatchObject({ success: true });
  expect(await mac.run(["/bin/echo"], { approvedElsewhere: "allow-always" })).toMatchObject({ code: "user-denied" });
  expect(await mac.run(traced().argv, once)).toMatchObject({ code: "user-denied" });
  expect(mac.windows[1]).toContain("approved elsewhere");
  expect((await Promise.all([mac.run(traced().argv, once), mac.touch(0, true)]))[0]).toMatchObject({ success: true });
});

test("an app that cannot ask for Touch ID refuses at once, and the audit says why", async () => {
  await using product = newProduct();
  await setPolicy(product, ASK_ON_MISS);
  for (const key of ["approvals.touchId", "approvals.terminal"]) await product.cli(["settings", "set", key, "true"]);
  await product.startApp();
  const command = traced();
  expect(await askApp(product, command.argv)).toMatchObject({ error: { refusal: "approval-required" } });
  expect([command.ran(), (await product.cli(["audit", "--json"])).stdout]).toEqual([
    false,
    expect.stringContaining("approvals.touchId is on"),
  ]);
});
