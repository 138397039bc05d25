import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { sharedGateway } from "../../support/gateway.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

/** The compiled command in a real pseudo-terminal. */
function wizardIn(product, args) {
  let screen = "";
  let read = 0;
  const child = Bun.spawn([binaryPath("openclaw-mac"), "wizard", ...args], {
    env: product.env,
    terminal: { data: (_terminal, bytes) => (screen += Buffer.from(bytes).toString()) },
  });
  async function until(text) {
    await waitFor(
      () => `"${text}" in:\n${screen}`,
      () => screen.includes(text, read),
      90_000,
    );
    read = screen.indexOf(text, read) + text.length;
  }
  return {
    exited: child.exited,
    screen: () => screen,
    until,
    async answer(question, keys) {
      await until(question);
      child.terminal.write(keys);
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await child.exited;
      child.terminal.close();
    },
  };
}

/** A stand-in Gateway that gives these results in turn. The real wizard's later steps change its config and use the network. */
function standIn(results) {
  const calls = [];
  const hello = {
    type: "hello-ok",
    protocol: 4,
    server: { version: "x" },
    policy: { maxPayload: 1e6, tickIntervalMs: 1e6 },
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request, self) => void self.upgrade(request),
    websocket: {
      open: (socket) => socket.send('{"type":"event","event":"connect.challenge","payload":{"nonce":"n","ts":1}}'),
      message(socket, text) {
        const { id, method, params } = JSON.parse(text);
        const payload =
          method === "connect"
            ? hello
            : { sessionId: "s", done: false, ...results[calls.push({ method, params }) - 1] };
        socket.send(JSON.stringify({ type: "res", id, ok: true, payload }));
      },
    },
  });
  const stop = () => void server.stop(true);
  return { calls, args: ["--url", `ws://127.0.0.1:${server.port}`], stop, [Symbol.dispose]: stop };
}

const options = ["a", { b: 1 }, "c"].map((value, index) => ({ value, label: `Option ${index}` }));
const step = (type, more = {}) => ({ step: { id: type, type, ...more } });

test("Ctrl-C at the real wizard's first step cancels it there, and changes nothing", async () => {
  const { gateway, operator } = await sharedGateway();
  const config = () => readFileSync(`${gateway.stateDir}/openclaw.json`, "utf8");
  const before = config();
  await using product = newProduct();
  await using wizard = wizardIn(product, ["--url", gateway.url, "--token", gateway.token, "--json"]);
  await wizard.answer("Continue? (Enter)", "\x03");
  await wizard.until("wizard: Cancelled.");
  expect(await wizard.exited).toBe(1);
  const [, sessionId] = /"sessionId": "(.+)"/.exec(wizard.screen());
  const status = await operator.connection.request("wizard.status", { sessionId }).then(
    (answer) => answer.status,
    (error) => error.message,
  );
  expect(status).toMatch(/cancelled|not found/);
  expect(config()).toBe(before);
});

test("each kind of step is asked and answered", async () => {
  using gateway = standIn([
    step("note", { title: "Hello\x1b]0;title\x07\b", message: "one\ntwo" }),
    step("text", { initialValue: "kept" }),
    { ...step("text", { sensitive: true, initialValue: "old-secret" }), error: "Too short" },
    step("confirm"),
    step("confirm", { initialValue: true }),
    step("select", { options }),
    step("multiselect", { options, initialValue: ["c"] }),
    step("progress", { executor: "gateway", message: "Working" }),
    step("action"),
    { done: true, status: "done" },
  ]);
  await using product = newProduct();
  await using wizard = wizardIn(product, [...gateway.args, "--workspace", "/w"]);
  await wizard.answer("Continue? (Enter)", "\r");
  await wizard.answer("Value [kept]:", "\r");
  await wizard.answer("Value [unchanged]:", "new-secret\r");
  await wizard.answer("[n]:", "YES\r");
  await wizard.answer("[y]:", "\r");
  await wizard.answer("Select:", "4\r");
  await wizard.answer("from 1 to 3", "2\r");
  await wizard.answer("[3]:", "1, 3\r");
  await wizard.answer("Run? (Enter)", "\r");
  await wizard.until("Wizard complete.");
  expect(await wizard.exited).toBe(0);
  const [start, ...nexts] = gateway.calls;
  expect(start).toEqual({ method: "wizard.start", params: { mode: "local", workspace: "/w" } });
  expect(nexts.map(({ params }) => params.answer)).toEqual([
    { stepId: "note" },
    { stepId: "text", value: "kept" },
    { stepId: "text", value: "new-secret" },
    { stepId: "confirm", value: true },
    { stepId: "confirm", value: true },
    { stepId: "select", value: { b: 1 } },
    { stepId: "multiselect", value: ["a", "c"] },
    undefined,
    { stepId: "action", value: true },
  ]);
  expect(wizard.screen()).toMatch(/Hello\\u\{8\}\r\none\r\ntwo[\s\S]*Too short[\s\S]*YES[\s\S]*Working/);
  expect(wizard.screen()).not.toMatch(/secret|title/);
});

test.each([
  ["q", "q\r", {}, "wizard: Cancelled.", 1, "wizard.cancel"],
  ["Ctrl-D", "\x04", {}, "wizard: Cancelled.", 1, "wizard.cancel"],
  [
    "the Gateway's error",
    "1\r",
    { done: true, status: "error", error: "No disk" },
    "wizard: No disk",
    1,
    "wizard.next",
  ],
  ["the Gateway's cancelling", "1\r", { done: true, status: "cancelled" }, "Wizard cancelled.", 0, "wizard.next"],
])("%s ends it", async (_name, keys, result, message, exitCode, lastCall) => {
  using gateway = standIn([step("select", { options }), result]);
  await using product = newProduct();
  await using wizard = wizardIn(product, gateway.args);
  await wizard.answer("Select:", keys);
  await wizard.until(message);
  expect(await wizard.exited).toBe(exitCode);
  expect(gateway.calls.at(-1)).toMatchObject({ method: lastCall, params: { sessionId: "s" } });
});

test("a lost connection ends a question", async () => {
  using gateway = standIn([step("note")]);
  await using product = newProduct();
  await using wizard = wizardIn(product, gateway.args);
  await wizard.until("Continue?");
  gateway.stop();
  await wizard.until("wizard: The connection to the Gateway closed");
  expect(await wizard.exited).toBe(1);
});

test("it needs a terminal", async () => {
  using gateway = standIn([]);
  await using product = newProduct();
  const refusal = { exitCode: 1, stderr: expect.stringMatching(/^wizard: .*terminal/) };
  expect(await product.cli(["wizard", ...gateway.args])).toMatchObject(refusal);
});
