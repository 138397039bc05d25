import { appendFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runInApp } from "../../src/api/exec-client.ts";
import { Checkpoints } from "../../src/undo/checkpoints.ts";
import type { Product } from "../../test/support/harness/product.ts";
import { newProduct, withApprovals } from "../../test/support/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { writeSettings } from "../../test/support/settings.ts";
import { type Comparison, type Measure, sideBySide, TRUE } from "../measure.ts";

const FILES_IN_A_FOLDER = 50;
const FILE = "0/0.txt";
const EDIT = ["/bin/sh", "-c", `echo more >> ${FILE}`];

function newTree(files: number): string {
  const root = scratchDir();
  for (let n = 0; n < files; n++) {
    const folder = join(root, String(Math.floor(n / FILES_IN_A_FOLDER)));
    if (n % FILES_IN_A_FOLDER === 0) mkdirSync(folder);
    writeFileSync(join(folder, `${n}.txt`), `${root} ${n}\n`.repeat(20));
  }
  return root;
}

/** Starts the app, and gives a call that runs the command as an agent's, in the first of these allowed folders. */
async function agentOf(product: Product, folders: string[], command: string[]): Promise<() => Promise<void>> {
  for (const folder of folders) await product.cli(["folders", "allow", folder]);
  await product.startApp();
  const call = { socket: await withApprovals(product, (store) => store.socket()), promptSeconds: 0 };
  const run = async (): Promise<void> => {
    const answer = JSON.stringify(await runInApp({ command, cwd: folders[0] ?? "/" }, call));
    if (!answer.includes('"success":true')) throw new Error(`A command failed: ${answer}`);
  };
  await run();
  return run;
}

async function checkRecorded(product: Product): Promise<void> {
  const { stdout, stderr } = await product.cli(["undo", "--json"]);
  if (!stdout.includes(FILE)) throw new Error(`The edit was not recorded: ${stdout}${stderr}`);
}

/** Gives a call that changes one file, and records the tree in a repository elsewhere. */
function shadowRepository(tree: string): () => void {
  const home = scratchDir();
  const env = { PATH: process.env.PATH, HOME: home, GIT_DIR: join(home, "shadow"), GIT_WORK_TREE: tree };
  const git = (...args: string[]): void => {
    const { success, stderr } = Bun.spawnSync(["git", ...args], { cwd: tree, env });
    if (!success) throw new Error(`git ${args.join(" ")} failed: ${stderr}`);
  };
  git("init", "-q");
  return () => {
    appendFileSync(join(tree, FILE), "more\n");
    git("add", "-A");
    git("write-tree");
  };
}

async function longestPauseOfFirstCheckpoint(folder: string): Promise<number> {
  const checkpoints = new Checkpoints(newProduct());
  let [longest, last] = [0, performance.now()];
  const timer = setInterval(() => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  }, 1);
  const { failed } = await checkpoints.begin([folder], { command: TRUE, cwd: folder }, new AbortController().signal);
  clearInterval(timer);
  await checkpoints.stop();
  if (failed.length > 0) throw new Error(failed[0]?.reason);
  return longest;
}

async function withoutFolders(): Promise<Comparison> {
  await using on = newProduct();
  await using off = newProduct();
  writeSettings(off.profile, { "undo.enabled": false });
  const [ours, baseline] = [await agentOf(on, [], TRUE), await agentOf(off, [], TRUE)];
  const times = await sideBySide(ours, "undo turned off", baseline, { calls: 100 });
  if (existsSync(join(on.profile.hostDir, "undo"))) throw new Error("A store was made with no folder allowed.");
  return { title: "A command with no allowed folder", atMost: 1.1, ...times };
}

const undo: Measure = async () => {
  await using small = newProduct();
  await using large = newProduct();
  const inSmall = await agentOf(small, [10_000, 10_000, 10_000].map(newTree), EDIT);
  const besideGit = await sideBySide(
    inSmall,
    "`git add -A && git write-tree`, 10,000 files",
    shadowRepository(newTree(10_000)),
  );
  const largeTree = newTree(100_000);
  const pauseMs = await longestPauseOfFirstCheckpoint(largeTree);
  const bySize = await sideBySide(await agentOf(large, [largeTree], EDIT), "three folders of 10,000", inSmall);
  await Promise.all([small, large].map(checkRecorded));
  return [
    { title: "A command that changes one file, in three folders of 10,000", atMost: 0.2, ...besideGit },
    { title: "The same, in a folder of 100,000", atMost: 1.5, ...bySize },
    { title: "Longest pause of a first checkpoint of 100,000 files", unit: "ms", ours: [pauseMs], atMost: 100 },
    await withoutFolders(),
  ];
};

export default undo;
