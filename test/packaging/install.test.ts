import { expect, test } from "bun:test";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { sharedGateway } from "../support/gateway.ts";
import { Running } from "../support/harness/product.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { copyCheckout, output, run } from "./support.ts";

/** The user has Node and npm, and no Bun. */
const env = {
  PATH: process.env.PATH.split(delimiter)
    .filter((directory) => !existsSync(join(directory, "bun")))
    .join(delimiter),
};

const isCompiled = async (command: string): Promise<boolean> => (await Bun.file(command).slice(0, 2).text()) !== "#!";

/** Installs globally under a scratch prefix, and gives the command on its bin path, after its first run. */
async function install(source: string, ...flags: string[]): Promise<string> {
  const prefix = scratchDir();
  await output(["npm", "install", "-g", "--prefix", prefix, "--prefer-offline", ...flags, source], {
    cwd: prefix,
    env,
  });
  const command = join(prefix, "bin/openclaw-mac");
  const first = await new Running([command, "--version"], { cwd: prefix, env: { PATH: "/usr/bin:/bin" } }).finished();
  expect(first).toMatchObject({ exitCode: 0, stdout: `openclaw-mac ${VERSION}\n` });
  return command;
}

/** Starts the app that lies beside the command, once the command has proved to be a compiled binary. */
async function startInstalledApp(command: string, product) {
  expect(await isCompiled(command)).toBe(true);
  await setPolicy(product, {});
  const app = new Running([join(dirname(realpathSync(command)), "OpenClaw"), "--headless", "--attach-only"], product);
  await app.waitForOutput(/ Ready\.$/m);
  return { pid: app.pid, [Symbol.asyncDispose]: () => app.stop() };
}

describeWith(["git"], "installed with npm, outside the checkout", () => {
  test.concurrent("from a tarball, it runs the real Gateway's command in the app", async () => {
    const cwd = scratchDir();
    const tarball = (await output(["npm", "pack", "--silent", "--pack-destination", cwd], { env })).trim();
    const [command, { gateway, operator }] = await Promise.all([install(join(cwd, tarball)), sharedGateway()]);
    await using product = newProduct({ OPENCLAW_GATEWAY_TOKEN: gateway.token });
    await using app = await startInstalledApp(command, product);
    const name = `installed-${crypto.randomUUID()}`;
    const flags = ["--port", String(gateway.port), "--display-name", name, "--exec-host", "app"];
    const host = new Running([command, "node", "run", ...flags], product);
    try {
      const { nodeId } = await operator.waitForNode(name);
      const parent = (approval) => operator.runOnNode(nodeId, ["/bin/sh", "-c", "echo $PPID"], { approval });
      expect(await parent("allow-once")).toMatchObject({ exitCode: 0, stdout: `${app.pid}\n` });
      expect(await parent("never")).toMatchObject({ exitCode: 0, stdout: expect.not.stringContaining(`${app.pid}`) });
    } finally {
      await host.stop();
    }
  });

  test.concurrent("from a git URL with install scripts off, it runs a command in the app", async () => {
    const cwd = copyCheckout({ dependencies: false });
    const author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
    for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Sources"]])
      await output(["git", ...args], { cwd });
    const repository = join(scratchDir(), "openclaw-mac.git");
    await output(["git", "clone", "--bare", cwd, repository]);
    const command = await install(`git+file://${repository}`, "--ignore-scripts");
    await using product = newProduct();
    await using app = await startInstalledApp(command, product);
    const exec = new Running([command, "exec", "--no-launch", "--", "/bin/sh", "-c", "echo $PPID"], product);
    expect(await exec.finished()).toMatchObject({ exitCode: 0, stdout: `${app.pid}\n` });
  });

  test.concurrent("linked to a checkout, it compiles once, and into the user's own folder", async () => {
    const [command, HOME] = [join(copyCheckout(), "bin/openclaw-mac"), scratchDir()];
    const version = () => run([command, "--version"], { env: { HOME, XDG_DATA_HOME: "" } });
    expect((await version()).stderr).toContain(`compiling itself into ${HOME}/.local/share/`);
    expect(await version()).toEqual({ exitCode: 0, stdout: `openclaw-mac ${VERSION}\n`, stderr: "" });
    expect(await isCompiled(command)).toBe(false);
  });
});

test("the Finder's serial number is no argument of the app's", async () => {
  await using product = newProduct();
  const app = await product.startApp(["-psn_0_1234567", "--headless", "--attach-only"]);
  expect(await app.stop()).toMatchObject({ exitCode: 0 });
  expect(await product.cli(["-psn_0_1234567"])).toMatchObject({ exitCode: 1 });
});
