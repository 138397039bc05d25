import { expect, test } from "bun:test";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { signEnvelope } from "../../src/ipc/envelope.ts";
import { askApp, socketOf, stubbornFamily } from "../support/exec.ts";
import { childrenOf, isRunning } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

test("a half-close never cancels", async () => {
  await using product = newProduct();
  await product.startApp();
  const { path, token } = await socketOf(product);
  const command = ["/bin/sh", "-c", "touch started; until [ -e go ]; do sleep 0.02; done; echo done"];
  const cwd = scratchDir();
  const request = { type: "exec", ...signEnvelope(token, JSON.stringify({ command, cwd })) };
  const reply = Promise.withResolvers();
  const data = (_socket, bytes) => reply.resolve(JSON.parse(String(bytes)));
  using socket = await Bun.connect({ unix: path, socket: { data, close: () => reply.resolve("closed") } });
  socket.write(`${JSON.stringify(request)}\n`);
  await waitFor("the command", () => existsSync(join(cwd, "started")));
  socket.shutdown();
  // Once a later request has been served, the app has seen the half-close.
  await askApp(product, ["true"]);
  writeFileSync(join(cwd, "go"), "");
  expect(await reply.promise).toMatchObject({ id: request.id, ok: true, payload: { stdout: "done\n" } });
});

test("a full close ends that command's process group, and no other", async () => {
  await using product = newProduct();
  await product.startApp();
  const [left, kept] = [stubbornFamily(), stubbornFamily()];
  const [caller] = [left, kept].map(({ argv }) =>
    product.start("openclaw-mac", ["exec", "--no-launch", "--", ...argv]),
  );
  await Promise.all([left.started(), kept.started()]);
  process.kill(caller.pid, "SIGKILL");
  await left.ended();
  expect(await kept.survivors()).toHaveLength(2);
});

test("a stop tells the caller, and ends its command before the app exits", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const family = stubbornFamily();
  const reply = askApp(product, family.argv);
  await family.started();
  expect((await app.stop()).exitCode).toBe(0);
  expect(await family.survivors()).toEqual([]);
  expect((await reply).error).toMatchObject({ reason: "cancelled", detail: "The app is stopping." });
  expect(existsSync((await socketOf(product)).path)).toBe(false);
});

test("a killed app leaves no children, and the next one takes over its socket", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  const family = stubbornFamily();
  const reply = askApp(product, family.argv).catch((error) => error.code);
  await family.started();
  const children = childrenOf(app.pid);
  process.kill(app.pid, "SIGKILL");
  expect(await reply).toBe("reply_lost");
  await family.ended();
  await waitFor("the app's children to end", () => !children.some(({ pid }) => isRunning(pid)));

  await product.startApp();
  expect(await askApp(product, ["true"])).toMatchObject({ payload: { success: true } });
});

test("a second copy names the first and exits 0, while another profile starts", async () => {
  await using product = newProduct();
  const first = await product.startApp();
  const second = await product.cli(["daemon", "--headless", "--attach-only"]);
  expect(second).toMatchObject({ exitCode: 0, stdout: "" });
  expect(second.stderr).toContain("already running");
  expect(second.stderr).toContain(`process ${first.pid}`);
  await product.startApp(["--headless", "--attach-only", "--profile", "other"]);
  expect(await askApp(product, ["true"])).toMatchObject({ payload: { success: true } });
});
