// The compiled app and CLI, with crashes and a full disk.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Store } from "../../src/undo/store/store.ts";
import { askApp } from "../support/exec.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { writeSettings } from "../support/settings.ts";
import { waitFor } from "../support/wait.ts";
import { newProject, sh, snapshot } from "./support.ts";

/** Without these two capabilities, modes hold for root as for any owner. */
const ORDINARY = process.geteuid() === 0 ? ["/usr/bin/setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];

async function appWithProject(setUp: string) {
  const product = newProduct();
  const folder = join(product.home, "project");
  mkdirSync(folder);
  sh(folder, setUp);
  const start = (binary, args: string[]) =>
    new Running([...ORDINARY, binaryPath(binary), ...args], { env: product.env });
  const cli = async (...args: string[]) => {
    const { exitCode, stdout, stderr } = await start("openclaw-mac", [...args, "--json"]).finished();
    return { exitCode, ...JSON.parse(stdout || stderr) };
  };
  await cli("folders", "allow", folder);
  const app = start("OpenClaw", ["--headless", "--attach-only"]);
  await app.waitForOutput(/ Ready\.$/m);
  return {
    product,
    folder,
    app,
    cli,
    agent: (script: string) => askApp(product, ["/bin/sh", "-ec", script], { cwd: folder }),
    [Symbol.asyncDispose]: async () => void (await app.stop()),
  };
}

test("an agent's rm -rf is undone while the app runs, and the next command is recorded as well", async () => {
  await using project = await appWithProject("mkdir -p src empty; echo 1 > src/a; echo A=1 > .env; ln -s src/a link");
  const { folder, agent, cli, app, product } = project;
  const before = snapshot(folder);
  for (const mode of ["auto", "off"]) {
    writeSettings(product.profile, { "sandbox.mode": mode });
    await agent("rm -rf ./* .env");
    expect(readdirSync(folder)).toEqual([]);
    expect((await cli("changes")).changes[0]).toMatchObject({ agent: "main", cwd: folder, removed: { length: 5 } });
    expect(JSON.stringify(await agent(`${binaryPath("openclaw-mac")} undo`))).toContain('"success":false');
    expect(readdirSync(folder)).toEqual([]);
    expect(await cli("undo")).toMatchObject({ exitCode: 0, ok: true });
    expect(snapshot(folder)).toEqual(before);
  }
  expect(app.output()).toContain(`Made the first checkpoint of ${folder}.`);

  writeSettings(product.profile, { "undo.enabled": false });
  await agent("touch new");
  expect(await cli("undo")).toMatchObject({ error: { code: "nothing_to_undo" } });
});

test("modes that lock the owner out hide no change, and what was never readable is named", async () => {
  const setUp = `mkdir -p d/e fixed never; echo 1 | tee d/f d/e/g fixed/f never/f secret > file
    chmod 555 fixed; chmod 000 never secret`;
  await using project = await appWithProject(setUp);
  const { folder, agent, cli } = project;
  const state = () =>
    sh(folder, "ls -ld never secret | cut -c 1-10") +
    JSON.stringify(["d", "fixed", "file"].map((name) => snapshot(join(folder, name))));
  const before = state();
  await agent("rm d/f; echo 2 | tee d/e/g fixed/f > file; mkdir new; touch new/f; chmod 000 d/e d file new");
  expect((await cli("changes")).notCovered.map(({ path }) => path)).toContain(`${folder}/never`);
  expect(await cli("undo")).toMatchObject({ exitCode: 0, left: [] });
  expect(state()).toBe(before);
  expect(existsSync(join(folder, "new"))).toBe(false);

  await agent("chmod 700 never; chmod 600 secret");
  await cli("undo");
  expect(sh(folder, "cat never/f secret; chmod 700 fixed")).toBe("1\n1\n");
});

test("when the app dies during a command, its changes can be undone, and the owner's later ones stay", async () => {
  await using project = await appWithProject("echo old | tee a b > c");
  const { folder, agent, cli, app } = project;
  const lost = agent("rm a; echo agent > b; touch started; sleep 600").catch(() => {});
  await waitFor("the command", () => existsSync(join(folder, "started")));
  process.kill(app.pid, "SIGKILL");
  await Promise.all([app.exited, lost]);
  const diedAtMs = Date.now();
  await waitFor("an edit that is clearly later", () => {
    writeFileSync(join(folder, "c"), "mine\n");
    return statSync(join(folder, "c")).ctimeMs > diedAtMs + 400;
  });
  expect((await cli("changes")).changes).toMatchObject([{ status: "interrupted" }]);
  expect(await cli("undo")).toMatchObject({ left: [{ path: `${folder}/c`, why: "changed" }] });
  expect(sh(folder, "ls; cat a b c")).toBe("a\nb\nc\nold\nold\nmine\n");
});

test("a confined command cannot write a folder that has no checkpoint", async () => {
  await using project = await appWithProject("touch f");
  writeFileSync(join(project.product.profile.hostDir, "undo"), "in the way");
  expect(JSON.stringify(await project.agent("rm f"))).toContain("read-only while it has no checkpoint");
  expect(readdirSync(project.folder)).toEqual(["f"]);
});

test("an undo that is killed leaves each file whole, and can be repeated", async () => {
  await using project = newProject(
    "mkdir d; for n in $(seq 400); do echo old $n > d/$n; done; head -c 9999999 /dev/zero > d/big",
  );
  const before = project.snapshot();
  await project.agent("for file in d/*; do echo new > $file; done");
  const after = project.snapshot();
  const undo = project.product.start("openclaw-mac", ["undo"]);
  const isDraft = (name: string) => name.includes(".openclaw-undo-");
  // Its drafts last a moment, so this looks without a pause.
  for (const deadline = Date.now() + 30_000; !readdirSync(join(project.folder, "d")).some(isDraft); )
    if (Date.now() > deadline) throw new Error("No draft was seen.");
  process.kill(undo.pid, "SIGKILL");
  await undo.exited;
  const now = project.snapshot();
  expect(Object.keys(before).filter((path) => now[path] !== before[path] && now[path] !== after[path])).toEqual([]);
  expect(now).not.toEqual(before);
  expect((await project.product.cli(["undo"])).exitCode).toBe(0);
  expect(project.snapshot()).toEqual(before);
});

test("an undo that runs out of room leaves each file whole, and can be repeated", async () => {
  await using project = newProject("head -c 9999999 /dev/urandom > big; echo old > small");
  const before = project.snapshot();
  await project.agent("echo new | tee big > small");
  const limited = ["/bin/sh", "-c", `trap '' XFSZ; ulimit -f 4000; exec "$0" undo --json`, binaryPath("openclaw-mac")];
  const { stdout, stderr } = await new Running(limited, { env: project.product.env }).finished();
  expect([JSON.parse(stderr).error.code, JSON.parse(stdout).left]).toMatchObject([
    "undo_incomplete",
    [{ why: "failed" }],
  ]);
  expect(project.owner("ls -A; cat big small")).toBe("big\nsmall\nnew\nold\n");
  expect((await project.product.cli(["undo"])).exitCode).toBe(0);
  expect(project.snapshot()).toEqual(before);
});

test("a checkpoint that runs out of room says so, and the next one is whole", async () => {
  await using project = newProject("head -c 9999999 /dev/urandom > big");
  const { product, folder } = project;
  await product.cli(["folders", "allow", folder]);
  const limited = [
    "/bin/sh",
    "-c",
    `trap '' XFSZ; ulimit -f 4000; exec "$0" changes --json`,
    binaryPath("openclaw-mac"),
  ];
  const { stdout } = await new Running(limited, { env: product.env }).finished();
  expect(JSON.parse(stdout).notCovered).toEqual([{ path: folder, reason: expect.stringContaining("EFBIG") }]);
  const before = project.snapshot();
  await project.agent("rm big");
  await project.undo();
  expect(project.snapshot()).toEqual(before);
});

test("exec --confined is recorded as an agent's command is, and what cannot come back is said to be gone", async () => {
  await using project = await appWithProject("mkdir node_modules; echo 1 > a");
  const { folder, cli, product } = project;
  await product.cli(["exec", "--cwd", folder, "--", "touch", "mine"]);
  await product.cli(["exec", "--confined", "--cwd", folder, "--", "rm", "-r", "a", "node_modules"]);
  expect((await cli("changes")).changes).toMatchObject([{ command: "rm -r a node_modules" }]);
  expect((await cli("undo")).left).toMatchObject([{ reason: expect.stringContaining("it is gone") }]);
  expect(readdirSync(folder).sort()).toEqual(["a", "mine"]);
});

test("a folder that is allowed while a command waits for its checkpoint is not changed unrecorded", async () => {
  await using project = await appWithProject("true");
  const { agent, cli, product } = project;
  const later = join(product.home, "later");
  mkdirSync(later);
  await agent("true");
  using store = new Store(product.profile);
  const { reply } = await store.use(async () => {
    const reply = agent(`touch ${later}/file`);
    await waitFor("the command", async () => (await product.cli(["jobs"])).stdout.includes("touch"));
    await cli("folders", "allow", later);
    return { reply };
  });
  expect(JSON.stringify(await reply)).toContain("it was allowed after this command was sent");
  expect(readdirSync(later)).toEqual([]);
  await agent(`touch ${later}/file`);
  expect((await cli("changes")).changes[0].added).toEqual([`${later}/file`]);
});

test("an allowed folder comes back after a command has locked the allowed folder above it", async () => {
  await using project = await appWithProject("mkdir -p a/inner; echo 1 > a/inner/file");
  const { folder, agent, cli } = project;
  await cli("folders", "allow", join(folder, "a/inner"));
  const before = snapshot(folder);
  for (const locked of ["a", "."]) {
    await agent(`echo 2 > a/inner/file; chmod 000 ${locked}`);
    expect(await cli("undo")).toMatchObject({ exitCode: 0, left: [] });
    expect(snapshot(folder)).toEqual(before);
  }
  await agent("rm a/inner/file");
  expect((await cli("changes")).changes[0].removed).toEqual([`${folder}/a/inner/file`]);
});
