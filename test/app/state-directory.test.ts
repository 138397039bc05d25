import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { askApp, stubbornFamily } from "../support/exec.ts";
import { newProduct, withApprovals } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const SOCKETS = ["exec-approvals.sock", "mac-control.sock", "mac-admin.sock"];
const FILES = [...SOCKETS.flatMap((name) => [name, `${name}.lifecycle.lock`]), "mac-control.token"];
const remove = (path) => rmSync(path, { recursive: true });
const restored = ({ profile }) =>
  waitFor("the app's files", () => FILES.every((name) => existsSync(join(profile.stateDir, name))), 10_000);

async function expectOnlyCopy(product, app) {
  const second = await product.cli(["daemon", "--headless", "--attach-only"]);
  expect(second.stderr).toContain(`process ${app.pid}`);
  expect(await product.cli(["status", "--no-launch"])).toMatchObject({ exitCode: 0 });
  expect(await product.cli(["jobs", "list"])).toMatchObject({ exitCode: 0 });
  const { stdout } = await product.cli(["exec", "--no-launch", "--", "sh", "-c", "echo $PPID"]);
  expect(Number(stdout)).toBe(app.pid);
}

test.concurrent("the app makes its directory again however often it goes, and a running command goes on", async () => {
  await using product = newProduct();
  const { stateDir } = product.profile;
  const app = await product.startApp();
  const script = "touch started; until [ -e go ]; do sleep 0.05; done; echo done";
  const cwd = scratchDir();
  const reply = askApp(product, ["sh", "-c", script], { cwd });
  await waitFor("the command", () => existsSync(join(cwd, "started")));
  const moveAway = (path) => renameSync(path, `${path}.${crypto.randomUUID()}`);
  const replace = (path) => {
    mkdirSync(`${path}.new`, 0o700);
    moveAway(path);
    renameSync(`${path}.new`, path);
  };
  for (const change of [remove, moveAway, replace, remove, (path) => remove(join(path, SOCKETS[1]))]) {
    change(stateDir);
    await restored(product);
    await expectOnlyCopy(product, app);
  }
  writeFileSync(join(cwd, "go"), "");
  expect(await reply).toMatchObject({ payload: { stdout: "done\n" } });
});

test.concurrent("each socket, lock and token comes back when it alone is removed", async () => {
  await using product = newProduct();
  const app = await product.startApp();
  for (const name of FILES) {
    remove(join(product.profile.stateDir, name));
    await restored(product);
  }
  await expectOnlyCopy(product, app);
  await app.stop();
  expect(readdirSync(product.profile.stateDir).filter((name) => name.endsWith(".sock"))).toEqual([]);
});

test.concurrent("the app follows a restored directory that names another exec socket", async () => {
  await using product = newProduct();
  await using backup = newProduct();
  const path = join(product.home, "elsewhere.sock");
  await withApprovals(backup, (store) =>
    store.update(({ document }, save) => save({ ...document, socket: { path, token: "made-up" } })),
  );
  const app = await product.startApp();
  renameSync(product.profile.stateDir, join(product.home, "old"));
  renameSync(backup.profile.stateDir, product.profile.stateDir);
  await waitFor(
    "the other socket",
    () => existsSync(path) && existsSync(join(product.profile.stateDir, FILES[6])),
    10_000,
  );
  await expectOnlyCopy(product, app);
});

test.concurrent("if a second copy got there first, the first ends its commands and exits", async () => {
  await using product = newProduct();
  const first = await product.startApp();
  const family = stubbornFamily();
  const reply = askApp(product, family.argv);
  await family.started();
  process.kill(first.pid, "SIGSTOP");
  remove(product.profile.stateDir);
  const second = await product.startApp();
  process.kill(first.pid, "SIGCONT");
  await first.waitForOutput(/already running/);
  expect((await first.exited).exitCode).toBe(0);
  expect((await reply).error.reason).toBe("cancelled");
  expect(await family.survivors()).toEqual([]);
  await expectOnlyCopy(product, second);
});

test.concurrent.each([
  ["its home has gone", ({ home }) => remove(home), /home directory .* has gone/],
  [
    "a file has taken a socket's place",
    ({ home, profile }) => {
      writeFileSync(join(home, "file"), "");
      renameSync(join(home, "file"), join(profile.stateDir, SOCKETS[1]));
    },
    /is not a socket of yours/,
  ],
])("the app exits with the cause when %s", async (_, change, cause) => {
  await using product = newProduct();
  const app = await product.startApp();
  change(product);
  await app.waitForOutput(cause);
  expect((await app.exited).exitCode).toBe(3);
});
