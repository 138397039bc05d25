import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SettingsFile } from "../../src/state/settings.ts";
import { sharedGateway } from "../support/gateway.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { linuxDescribe, linuxTest } from "../support/platform.ts";
import { childrenOf } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const CLI = binaryPath("openclaw-mac");
const SET = "settings set camera.enabled true";
/** Without a desktop, the owner gets "no_desktop". */
const CHANGE = "permissions request camera --no-launch";

const cameraOf = (product) => new SettingsFile(product.profile).current()["camera.enabled"];

/** Runs the CLI in a session of its own, once its parent has exited. */
function detached(words: string) {
  const file = join(scratchDir(), "out");
  const script = `while kill -0 $1 2>/dev/null; do sleep 0.01; done; ${CLI} ${words} --json >${file} 2>&1`;
  const printed = () => existsSync(file) && /.*\n/.exec(readFileSync(file, "utf8"));
  return {
    argv: ["/bin/sh", "-c", `setsid sh -c '${script}' sh $$ >/dev/null 2>&1 &`],
    reply: async () => JSON.parse((await waitFor("the detached CLI", printed))[0]),
  };
}

describe("a descendant of the app", () => {
  const product = newProduct();
  const exec = (...argv) => product.cli(["exec", "--no-launch", "--", ...argv]);
  let app: Running;
  beforeAll(async () => {
    app = await product.startApp();
  });
  afterAll(() => product[Symbol.asyncDispose]());

  test.each([
    ...[SET, CHANGE, "grants revoke 3fa85f64", "approvals allow 3fa85f64", "jobs cancel 3fa85f64"],
    ...["daemon --headless", "service install", "service install --node", "service uninstall"],
    ...["primary clear", "primary set --direct-url ws://127.0.0.1:1", "gateway remove Studio --yes"],
  ])("is refused %s, with the reason", async (words) => {
    const { exitCode, stderr } = await exec("sh", "-c", `env -i HOME=$HOME ${CLI} ${words}; exit $?`);
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining(`OpenClaw (process ${app.pid}) ran`)]);
    expect(cameraOf(product)).toBe(false);
  });

  test.each(["node run --port 1", "wizard", "configure-remote --direct-url ws://127.0.0.1:1"])(
    "is refused %s, with that command's own exit status",
    async (words) => {
      const { exitCode, stderr } = await exec(CLI, ...words.split(" "));
      expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`OpenClaw (process ${app.pid}) ran`)]);
      expect(existsSync(product.profile.configPath)).toBe(false);
    },
  );

  test("cannot run the app's binary, even with the flags that the CLI starts it with", async () => {
    const { exitCode, stderr } = await exec(binaryPath("OpenClaw"), "--profile", "other", "--background-only");
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining('may not use "daemon"')]);
    expect(existsSync(join(product.home, ".openclaw-other"))).toBe(false);
  });

  test.each(["settings list", "permissions", "status --no-launch", "gateway list", "daemon --help"])(
    "may read %s",
    async (words) => {
      expect((await exec(CLI, ...words.split(" "))).exitCode).toBe(0);
    },
  );

  test("starts no app", async () => {
    const { exitCode, stderr } = await exec(CLI, "--profile", "other", "status");
    expect([exitCode, stderr]).toEqual([3, expect.stringContaining("may not start the stopped app")]);
    expect(existsSync(join(product.home, ".openclaw-other"))).toBe(false);
  });

  linuxDescribe("that has detached", () => {
    test.each([SET, CHANGE])("is still refused %s", async (words) => {
      const { argv, reply } = detached(words);
      await exec(...argv);
      expect((await reply()).error.code).toBe("owner_only");
      expect(cameraOf(product)).toBe(false);
    });

    test("is reaped, while each command keeps its own exit status", async () => {
      const statuses = Array.from({ length: 12 }, (_, at) => at + 1);
      const runs = statuses.map((at) => exec("sh", "-c", `(setsid sleep 0.05 &); sleep 0.${at % 7}; exit ${at}`));
      expect((await Promise.all(runs)).map(({ exitCode }) => exitCode)).toEqual(statuses);
      await waitFor("only the watchdog to be left", () => childrenOf(app.pid).length === 1);
    });
  });

  test("does not lock out another terminal", async () => {
    expect((await product.cli(`${CHANGE} --json`.split(" "))).stderr).toContain("no_desktop");
    expect((await product.cli(SET.split(" "))).exitCode).toBe(0);
    expect(cameraOf(product)).toBe(true);
  });
});

test("the shell that started the app is the owner's", async () => {
  const product = newProduct();
  const wait = `until ${CLI} status --no-launch >/dev/null 2>&1; do sleep 0.02; done`;
  const script = `${CLI} daemon --headless --attach-only & ${wait}; ${CLI} ${SET}; ${CLI} ${CHANGE} --json; kill $!; wait`;
  const { stderr } = await new Running(["/bin/sh", "-c", script], { env: product.env }).finished();
  expect(stderr).toContain("no_desktop");
  expect(cameraOf(product)).toBe(true);
});

linuxTest("a command that the node host runs itself is refused too", async () => {
  const { gateway, operator } = await sharedGateway();
  await using product = newProduct();
  const displayName = `guard-${crypto.randomUUID()}`;
  product.startNodeHost({ gateway, displayName, execHost: "local" });
  const { nodeId } = await operator.waitForNode(displayName);
  const { argv, reply } = detached(SET);
  await operator.invoke(nodeId, "system.run", { command: argv });
  expect((await reply()).error.code).toBe("owner_only");
  expect(cameraOf(product)).toBe(false);
});
