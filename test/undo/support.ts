import { expect } from "bun:test";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { Checkpoints } from "../../src/undo/checkpoints.ts";
import { changesOf } from "../../src/undo/history.ts";
import { LIMITS, type Limits } from "../../src/undo/limits.ts";
import { Store } from "../../src/undo/store/store.ts";
import { chooseCommands, undoCommands } from "../../src/undo/undo.ts";
import { Watcher } from "../../src/undo/watcher.ts";
import { newProduct } from "../support/product.ts";

export const NEVER = new AbortController().signal;

/** The ways in which a checkpoint learns what changed. macOS has only the last. */
export const WATCHERS: [string, () => Watcher | undefined][] = [
  ["with watches", () => Watcher.open()],
  ["with too few watches", () => Watcher.open(3)],
  ["with no watches", () => undefined],
];

export function sh(cwd: string, script: string): string {
  const env = { PATH: process.env.PATH, HOME: cwd, GIT_CONFIG_NOSYSTEM: "1" };
  const { exitCode, stdout, stderr } = Bun.spawnSync(["/bin/sh", "-ec", script], { cwd, env });
  expect([script, exitCode, exitCode ? stderr.toString() : ""]).toEqual([script, 0, ""]);
  return stdout.toString();
}

/** Every path with its kind, mode and bytes, read by other means than the product's. */
export function snapshot(folder: string): Record<string, string> {
  const found: Record<string, string> = {};
  const visit = (relative: string): void => {
    const path = Buffer.concat([Buffer.from(folder), Buffer.from(relative, "latin1")]);
    const stat = lstatSync(path, { throwIfNoEntry: false });
    if (!stat) return;
    const content = stat.isSymbolicLink()
      ? readlinkSync(path, "hex")
      : stat.isFile()
        ? Bun.hash(readFileSync(path))
        : "";
    found[relative] = `${stat.mode.toString(8)} ${stat.uid} ${content}`;
    if (stat.isDirectory()) for (const name of readdirSync(path, "latin1")) visit(`${relative}/${name}`);
  };
  visit("");
  return found;
}

/** A scratch home with a folder `project`, checkpointed by this process as the app would. Hold it with `await using`. */
export function newProject(
  setUp = "",
  { limits = {} as Partial<Limits>, openWatcher = Watcher.open as () => Watcher | undefined } = {},
) {
  const product = newProduct();
  const folder = join(product.home, "project");
  mkdirSync(folder);
  sh(folder, setUp);
  const store = new Store(product.profile, { ...LIMITS, ...limits });
  const checkpoints = new Checkpoints(product, store.limits, openWatcher);
  const begin = (script: string, folders = [folder], skip?: string[]) =>
    checkpoints.begin(folders, { command: ["/bin/sh", "-c", script], cwd: folder, agent: "main", skip }, NEVER);
  const commands = () => store.use(({ journal }) => journal.newestFirst());
  return {
    product,
    folder,
    store,
    begin,
    commands,
    owner: (script: string) => sh(folder, script),
    read: (name: string) => readFileSync(join(folder, name), "utf8"),
    snapshot: () => snapshot(folder),
    /** Gives the id of the latest change. */
    async agent(script: string, folders?: string[], skip?: string[]): Promise<string> {
      const checkpoint = await begin(script, folders, skip);
      expect(checkpoint.failed).toEqual([]);
      sh(folders?.[0] ?? folder, script);
      await checkpoint.end();
      return (await commands())[0]?.id;
    },
    async changed(id: string): Promise<string[]> {
      return (await store.use((session) => changesOf(session, id))).map(({ path }) => path.slice(folder.length + 1));
    },
    async undo(which: { id?: string; sinceMs?: number; force?: boolean; dryRun?: boolean } = {}) {
      const undone = await store.use(async (session) =>
        undoCommands(session, await chooseCommands(session, which), which),
      );
      return {
        ...undone,
        left: Object.fromEntries(undone.left.map(({ path, why }) => [path.slice(folder.length + 1), why])),
      };
    },
    async [Symbol.asyncDispose]() {
      await checkpoints.stop();
      store[Symbol.dispose]();
      await product[Symbol.asyncDispose]();
    },
  };
}
