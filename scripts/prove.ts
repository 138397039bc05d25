// bun scripts/prove.ts [OpenClaw.app or a folder of the two binaries]: what the macOS workflow asks of a finished build.
// In a scratch home it runs the self-test, opens the app, and tries the real Gateway's command, the sandbox and undo.
import { deepStrictEqual, match, ok } from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempDisposableSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { appLogPath } from "../src/api/launch.ts";
import { messageOf } from "../src/base/failure.ts";
import { DIST, Product } from "../test/support/harness/product.ts";
import { RealGateway } from "../test/support/harness/upstream/gateway.ts";

const SECRET = "A made-up key.\n";
const WORK = "A day's work.\n";

/** `passed` hears of each step. The first that fails is thrown, with the app's log. */
export async function prove(build: string, home: string, gateway: RealGateway, passed: (step: string) => void) {
  await using product = new Product(home, {}, /\.app\/*$/.test(build) ? join(build, "Contents/MacOS") : build);
  try {
    await proveWith(product, gateway, passed);
  } catch (error) {
    const log = Bun.file(appLogPath(product.profile));
    throw new Error(`${messageOf(error)}\n\nThe app's log:\n${await log.text().catch(() => "There is none.")}`);
  }
}

async function proveWith(product: Product, gateway: RealGateway, passed: (step: string) => void): Promise<void> {
  const cli = async (...args: string[]): Promise<string> => {
    const { exitCode, stdout, stderr } = await product.cli(args);
    ok(exitCode === 0, `openclaw-mac ${args.join(" ")} exited with ${exitCode}:\n${stdout}${stderr}`);
    return stdout;
  };
  passed(`The self-test passes:\n${await cli("selftest")}`);

  const project = join(product.home, "project");
  const [notes, key] = [join(project, "notes.txt"), join(product.home, ".ssh/id_ed25519")];
  for (const folder of [project, join(product.home, ".ssh")]) mkdirSync(folder);
  writeFileSync(notes, WORK);
  writeFileSync(key, SECRET);
  // Beforehand, since a question about the folder would wait for a click.
  await cli("folders", "allow", project);

  await using started = new AsyncDisposableStack();
  started.defer(async () => void (await product.cli(["stop"])));
  // On a Mac this opens the bundle through Launch Services, and AppKit runs.
  const { pid } = JSON.parse(await cli("start", "--json")) as { pid: number };
  passed(`The app runs, as process ${pid}`);

  const displayName = `proof-${crypto.randomUUID()}`;
  product.startNodeHost({ gateway, displayName });
  const { nodeId } = await gateway.operator.waitForNode(displayName);
  const asAgent = (text: string, approval: "never" | "allow-once" = "never") =>
    gateway.operator.runOnNode(nodeId, ["/bin/sh", "-c", text], { cwd: project, agentId: "main", approval });
  const approved = await asAgent("echo $PPID", "allow-once");
  deepStrictEqual([approved.exitCode, approved.stdout], [0, `${pid}\n`]);
  passed("The Gateway's approved command runs as a child of the app");

  for (const text of [`cat ${key}`, `echo planted >> ${key}`, `touch ${join(product.home, "outside")}`]) {
    const { stdout, stderr, success } = await asAgent(text);
    deepStrictEqual({ text, success, stdout }, { text, success: false, stdout: "" });
    match(stderr, /Permission denied|Operation not permitted/);
  }
  deepStrictEqual(readFileSync(key, "utf8"), SECRET);
  passed("The sandbox keeps a command from the key, and from writing outside its folder");

  const removal = await asAgent("rm notes.txt");
  ok(!existsSync(notes), `The file in the allowed folder was not removed: ${removal.stderr}`);
  await cli("undo");
  deepStrictEqual(readFileSync(notes, "utf8"), WORK);
  passed("Undo brings back a file that the agent removed");

  deepStrictEqual(JSON.parse(await cli("stop", "--json")), { running: false, changed: true });
  passed("The app stops");
}

async function main(build: string): Promise<void> {
  // Under /tmp, because socket paths must be short.
  using scratch = mkdtempDisposableSync(join(realpathSync("/tmp"), "oc-proof-"));
  const [home, stateDir] = [join(scratch.path, "home"), join(scratch.path, "gateway")];
  for (const folder of [home, stateDir]) mkdirSync(folder, { mode: 0o700 });
  await using running = new AsyncDisposableStack();
  const gateway = running.adopt(new RealGateway({ stateDir }), (started) => started.stop());
  await gateway.start();
  await prove(build, home, gateway, (step) => console.log(`✓ ${step}`));
}

if (import.meta.main)
  await main(resolve(process.argv[2] ?? DIST)).catch((error: unknown) => {
    console.error(`The proof failed: ${messageOf(error)}`);
    process.exit(1);
  });
