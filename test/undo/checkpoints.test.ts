import { describe, expect, test } from "bun:test";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { State } from "../../src/state/state.ts";
import { Checkpoints, describeCoverage, undoLatest } from "../../src/undo/checkpoints.ts";
import { collect } from "../../src/undo/store/collect.ts";
import { linuxTest } from "../support/platform.ts";
import { NEVER, newProject, sh, snapshot, WATCHERS } from "./support.ts";

describe.each(WATCHERS)("%s", (_, openWatcher) => {
  test("an edit that keeps size and time is seen, and a command that changes nothing leaves no trace", async () => {
    await using project = newProject("echo one > f; touch -t 202001010000 f", { openWatcher });
    expect(await project.agent("cat f; touch g; rm g")).toBeUndefined();
    expect(await project.changed(await project.agent("echo two > f; touch -t 202001010000 f"))).toEqual(["f"]);
    await project.undo();
    expect(project.read("f")).toBe("one\n");
  });

  test("the owner's edit through a new hard link from outside is what comes back", async () => {
    await using project = newProject("echo old > f", { openWatcher });
    await project.agent("true");
    project.owner("ln f ../outside; echo mine > ../outside; rm ../outside");
    await project.agent("echo theirs > f");
    await project.undo();
    expect(project.read("f")).toBe("mine\n");
  });

  test("a root that is removed, or replaced by a symlink, comes back", async () => {
    await using project = newProject("mkdir -p a/empty ../elsewhere; echo 1 > a/f; echo 2 > ../elsewhere/f", {
      openWatcher,
    });
    const [before, elsewhere] = [project.snapshot(), snapshot(join(project.product.home, "elsewhere"))];
    for (const script of [
      "rm -rf ../project",
      "cd ..; mv project old; ln -s elsewhere project",
      "cd ..; mv project older; mkdir project",
    ]) {
      await project.agent(script);
      expect((await project.undo()).left).toEqual({});
      expect(project.snapshot()).toEqual(before);
    }
    expect(snapshot(join(project.product.home, "elsewhere"))).toEqual(elsewhere);
  });

  test("what can be rebuilt is skipped, but no mark takes a covered folder out", async () => {
    const setUp = "mkdir node_modules venv cache src; touch venv/pyvenv.cfg cache/CACHEDIR.TAG; echo 1 > src/f";
    await using project = newProject(setUp, { openWatcher });
    expect(await project.agent("touch node_modules/x venv/x cache/x")).toBeUndefined();
    const before = project.snapshot();
    await project.agent("touch src/CACHEDIR.TAG src/pyvenv.cfg CACHEDIR.TAG");
    await project.agent("echo 2 > src/f");
    await project.undo({ sinceMs: 0 });
    expect(project.snapshot()).toEqual(before);

    // What comes to light is not the command's work, and undo must not remove it.
    await project.agent("rm cache/CACHEDIR.TAG");
    await project.undo();
    expect(existsSync(join(project.folder, "cache/x"))).toBe(true);
    expect(await project.changed(await project.agent("rm cache/x"))).toEqual(["cache/x"]);
  });
});

linuxTest.each(["before", "after"])(
  "the owner's writes to a file that was mapped %s the first checkpoint come back",
  async (when) => {
    await using project = newProject("printf 0000 > f");
    if (when === "after") await project.agent("true");
    const mapped = Bun.mmap(join(project.folder, "f"));
    for (const digit of "12") {
      mapped.fill(digit.charCodeAt(0));
      await project.agent("sleep 0.05");
      await project.agent("true");
    }
    mapped.fill("3".charCodeAt(0));
    await project.agent("rm f");
    await project.undo();
    expect(project.read("f")).toBe("3333");
  },
);

linuxTest("nothing is missed when the kernel's queue of events overflows", async () => {
  await using project = newProject("echo old > f; touch a b");
  await project.agent("true");
  const limit = Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"));
  for (let events = 0; events <= limit; events += 2) closeSync(openSync(join(project.folder, "a"), "r"));
  project.owner("echo mine > f; mkdir new; echo 1 > new/g");
  const before = project.snapshot();
  await project.agent("rm -r f new");
  await project.undo();
  expect(project.snapshot()).toEqual(before);
});

test("commands that overlap, here and in another host, share what changed meanwhile", async () => {
  await using project = newProject("echo 0 > f");
  const other = new Checkpoints(project.product);
  const long = await other.begin([project.folder], { command: ["long"], cwd: project.folder }, NEVER);
  project.owner("touch early");
  const short = await project.agent("echo 1 > f");
  project.owner("touch late");
  await long.end();
  await other.stop();
  const [{ id }] = await project.commands();
  expect([await project.changed(id), await project.changed(short)]).toEqual([["early", "f", "late"], ["f"]]);
  expect((await project.undo({ sinceMs: 0 })).left).toEqual({});
  expect([readdirSync(project.folder), project.read("f")]).toEqual([["f"], "0\n"]);
});

test("a folder that is allowed while a command runs is not taken for that command's work", async () => {
  await using project = newProject("mkdir -p node_modules/own; touch node_modules/own/f");
  const running = await project.begin("long");
  const inner = join(project.folder, "node_modules/own");
  await project.agent("true", [inner, project.folder]);
  await running.end();
  expect(await project.commands()).toEqual([]);
  expect(await project.changed(await project.agent("rm f", [inner, project.folder]))).toEqual(["node_modules/own/f"]);
  await project.undo();
  expect(readdirSync(inner)).toEqual(["f"]);
});

test("with the home allowed, no state directory or skipped path is stored or restored, and the store is private", async () => {
  await using project = newProject(
    "head -c 99999 /dev/urandom > big; cd ..; mkdir .ssh .openclaw-work; echo made-up-key | tee .ssh/id > .openclaw-work/token",
  );
  const { home } = project.product;
  const script = "rm .ssh/id .openclaw-work/token; touch .openclaw/new project/new";
  expect(await project.changed(await project.agent(script, [home, project.folder], [join(home, ".ssh")]))).toEqual([
    "new",
  ]);
  await project.undo();
  expect(sh(home, "ls .ssh .openclaw/new; grep -rl made-up-key . || true")).toBe(".openclaw/new\n\n.ssh:\n");
  const stored = readdirSync(project.store.path, { recursive: true }).map((name) =>
    statSync(join(project.store.path, name)),
  );
  expect(new Set(stored.map((stat) => (stat.mode & 0o777) === (stat.isFile() ? 0o600 : 0o700)))).toEqual(
    new Set([true]),
  );
  expect(await describeCoverage(home, [join(home, ".ssh")], project.product.profile)).toEqual(
    [".openclaw", ".openclaw-work", ".ssh"].map(
      (name) => `Not covered by undo: ${home}/${name} (it holds secrets or OpenClaw's own state)`,
    ),
  );
});

test.each([
  ["too many files", { entries: 3 }, "it holds more than 3 files"],
  ["too much to store", { storeBytes: 10 }, "the store of checkpoints has reached 10 bytes"],
])("a folder with %s fails alone", async (_, limits, reason) => {
  await using project = newProject("for n in 1 2 3 4; do echo file $n > $n; done; mkdir ../small", { limits });
  const small = join(project.product.home, "small");
  const checkpoint = await project.begin("x", [project.folder, small]);
  expect(checkpoint.failed).toEqual([{ folder: project.folder, reason }]);
  sh(small, "mkdir new");
  await checkpoint.end();
  await project.undo();
  expect(readdirSync(small)).toEqual([]);
});

test("a store that is damaged fails every folder, and one that is removed starts anew", async () => {
  await using project = newProject("echo 1 > f");
  await project.agent("true");
  rmSync(project.store.path, { recursive: true });
  await project.agent("rm f");
  await project.undo();
  expect(project.read("f")).toBe("1\n");
  sh(project.store.path, "rm undo.sqlite*");
  writeFileSync(join(project.store.path, "undo.sqlite"), "not a database".repeat(100));
  expect((await project.begin("x")).failed).toEqual([
    { folder: project.folder, reason: expect.stringContaining("not a database") },
  ]);
});

test("a first checkpoint lets the thread do other work, and can be cancelled", async () => {
  await using project = newProject("seq 3000 | xargs touch");
  const checkpoints = new Checkpoints(project.product);
  const cancel = new AbortController();
  const begun = checkpoints.begin([project.folder], { command: ["x"], cwd: "/" }, cancel.signal);
  setTimeout(() => cancel.abort(new Error("enough")));
  await expect(begun).rejects.toThrow("enough");
  await checkpoints.stop();
  expect(await project.changed(await project.agent("rm 7"))).toEqual(["7"]);
});

test.each([
  ["are too old", { ageMs: 1 }, 0],
  ["fill the store", { storeBytes: 400_000, protectedMs: 0 }, 2],
  ["fill the store, but are young", { storeBytes: 400_000 }, 3],
])("changes that %s", async (_, limits, kept) => {
  await using project = newProject("head -c 100000 /dev/urandom > f");
  for (const n of [1, 2, 3]) await project.agent(`head -c 100000 /dev/urandom > f # ${n}`);
  Object.assign(project.store.limits, limits);
  await Bun.sleep(2);
  await project.store.use(collect);
  expect(await project.commands()).toHaveLength(kept);
  expect(readdirSync(join(project.store.path, "objects"))).toHaveLength(kept && kept + 1);
  if (kept) expect((await project.undo({ sinceMs: 0 })).complete).toBe(true);
  const before = project.snapshot();
  await project.agent("rm f");
  await project.undo();
  expect(project.snapshot()).toEqual(before);
});

test("the menu's undo walks back, says what it did, and is audited", async () => {
  await using project = newProject();
  using state = new State(project.product.profile, project.product.env);
  const undo = () => undoLatest(state, { origin: "app" });
  expect(await undo()).toBe("There is nothing to undo.");
  const first = await project.agent("touch a b");
  await project.agent("touch c");
  expect(await undo()).toMatch(/^Undid ".*touch c.*": 1 path put back\.$/);
  project.owner("echo mine > a");
  expect(await undo()).toMatch(/^Partly undid .*: 1 path put back, 1 path left alone\./);
  expect(readdirSync(project.folder)).toEqual(["a"]);
  expect((await project.product.cli(["audit"])).stdout).toContain(`undo ${first}`);
});
