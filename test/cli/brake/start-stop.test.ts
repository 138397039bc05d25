import { expect, test } from "bun:test";
import { withManager } from "../../service/support.ts";
import { LINUX } from "../../support/platform.ts";
import { isRunning } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

const json = async (product, ...args) => JSON.parse((await product.cli([...args, "--json"])).stdout);

test("after stop nothing starts the app but start, restart or the owner's own hand", async () => {
  await using product = newProduct();
  await using _stopping = { [Symbol.asyncDispose]: () => product.cli(["stop"]) };
  const first = await json(product, "start");
  expect(first).toEqual({ running: true, changed: true, paused: false, pid: expect.any(Number) });
  expect(await json(product, "start")).toEqual({ ...first, changed: false });
  const second = await json(product, "restart");
  expect([isRunning(first.pid), isRunning(second.pid)]).toEqual([false, true]);

  process.kill(second.pid, "SIGSTOP");
  expect(await json(product, "stop")).toEqual({ running: false, changed: true });
  expect(isRunning(second.pid)).toBe(false);
  const advice = expect.stringContaining("openclaw-mac start");
  expect(await product.cli(["status"])).toEqual({
    exitCode: 2,
    stdout: expect.stringContaining("stopped"),
    stderr: advice,
  });
  expect(await json(product, "status")).toEqual({ stopped: true });
  expect(await product.cli(["exec", "--", "true"])).toMatchObject({ exitCode: 125, stderr: advice });
  expect(await product.cli(["gateway", "list"])).toMatchObject({ exitCode: 2, stderr: advice });
  expect(await json(product, "stop")).toEqual({ running: false, changed: false });

  await (await product.startApp()).stop();
  expect((await product.cli(["status"])).exitCode).toBe(0);
  await product.cli(["stop"]);
  const lines = (await json(product, "logs"))
    .map(({ message }) => message)
    .filter((line) => /^(Ready|Stopping)/.test(line));
  expect(lines.join("")).toBe("Ready.Stopping.".repeat(4));
});

// The managers are stand-ins that start nothing, so the test starts the app when they are told to.
test.each(
  [
    ["systemctl", /^--user stop .*ai\.openclaw\.mac\.service$/, /^--user start ai\.openclaw\.mac\.service$/],
    ["launchctl", /^bootout gui\/\d+\/ai\.openclaw\.mac$/, /^bootstrap gui\/\d+ .*ai\.openclaw\.mac\.plist$/],
  ].slice(LINUX ? 0 : 1),
)("an installed service is stopped and started with %s", async (program, stopCall, startCall) => {
  await using product = withManager(program);
  await product.service(["install"]);
  const app = await product.startApp();
  expect(await json(product, "stop")).toEqual({ running: false, changed: true });
  expect([isRunning(app.pid), product.changes().at(-1)]).toEqual([false, expect.stringMatching(stopCall)]);
  const starting = json(product, "start");
  await waitFor("the manager's call", () => startCall.test(product.changes().at(-1)));
  const { pid } = await product.startApp();
  expect(await starting).toMatchObject({ changed: true, pid });
  expect((await product.cli(["stop"], { env: { DOWN: "no session" } })).exitCode).toBe(0);
  expect(isRunning(pid)).toBe(false);
});
