import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { planUndo } from "../../src/undo/plan.ts";
import { Restorer } from "../../src/undo/restore.ts";
import { describeWith } from "../support/programs.ts";
import { newProject, snapshot } from "./support.ts";

describeWith(["git"], "in a repository", () => {
  const REPOSITORY = `git init -q; git config user.name owner; git config user.email owner@example.com; git config gc.auto 0
    git config maintenance.auto false; mkdir src empty; echo .env > .gitignore; echo 1 > src/a; ln -s src/a link; git add -A; git commit -qm one
    echo 2 > src/a; git commit -qam two; echo staged > src/b; git add src/b; echo unsaved > src/a; echo A=1 > .env`;

  test.each([
    "rm -rf ./* .env .git",
    "git reset -q --hard HEAD~; git clean -qfdx",
    "git stash -qu; git stash clear; git gc -q --prune=now",
  ])("%s comes back exactly", async (script) => {
    await using project = newProject(REPOSITORY);
    const report = "git status --porcelain --ignored; git log --oneline; git diff HEAD; git fsck";
    const said = project.owner(report);
    const before = project.snapshot();
    await project.agent(script);
    expect((await project.undo()).left).toEqual({});
    expect(project.snapshot()).toEqual(before);
    expect(project.owner(report)).toBe(said);
  });
});

test("later edits are left and named, force takes them back, and that can be undone", async () => {
  await using project = newProject("echo old | tee a > b");
  const before = project.snapshot();
  await project.agent("echo agent | tee a > b; mkdir new; touch new/theirs");
  project.owner("echo mine | tee a > new/mine");
  const edited = project.snapshot();
  const foreseen = await project.undo({ dryRun: true });
  expect(project.snapshot()).toEqual(edited);
  const { left, complete } = await project.undo();
  expect([left, foreseen.left, complete]).toEqual([{ a: "changed", new: "changed" }, left, false]);
  expect([project.read("a"), project.read("b"), readdirSync(join(project.folder, "new"))]).toEqual([
    "mine\n",
    "old\n",
    ["mine"],
  ]);

  const forced = await project.undo({ force: true });
  expect([forced.left, project.read("a"), project.read("new/mine")]).toEqual([{ new: "changed" }, "old\n", "mine\n"]);
  await project.undo({ id: forced.id });
  expect(project.read("a")).toBe("mine\n");
  project.owner("rm new/mine");
  await project.undo({ force: true });
  expect(project.snapshot()).toEqual(before);
});

test("the owner's edit between two commands is where an undo of both stops", async () => {
  await using project = newProject("echo old > f");
  await project.agent("echo first > f");
  project.owner("echo mine > f");
  await project.agent("echo second > f");
  expect([(await project.undo({ sinceMs: 0 })).left, project.read("f")]).toEqual([{ f: "changed" }, "mine\n"]);
});

test("nothing is written through a symlink or a hard link that the agent planted", async () => {
  await using project = newProject(
    "mkdir d ../outside; echo in | tee d/f g > h; echo out | tee ../outside/f > ../outside/h; chmod 600 ../outside/h",
  );
  const outside = join(project.product.home, "outside");
  const [before, untouched] = [project.snapshot(), snapshot(outside)];
  const first = await project.agent("rm d/f g; ln -s ../outside/f g; ln -f ../outside/h h");
  await project.agent("rmdir d; ln -s ../outside d");
  expect((await project.undo({ id: first })).left).toEqual({ "d/f": "changed" });
  expect((await project.undo({ id: first, force: true })).left).toEqual({});
  expect([project.snapshot(), snapshot(outside)]).toEqual([before, untouched]);
});

test("a symlink or an edit that comes between the plan and the writing stops it there", async () => {
  await using project = newProject("mkdir d ../outside; touch d/f; echo old > g");
  const id = await project.agent("rm d/f; echo agent > g");
  const left = await project.store.use(async (session) => {
    const steps = await session.journal.stepsByPath([id]);
    const { actions } = await planUndo(session, { steps, folders: [project.folder], force: false, reopened: [] });
    project.owner("rmdir d; ln -s ../outside d; echo just mine > g");
    return new Restorer(session, [project.folder], "draft").apply(actions);
  });
  expect(left.map(({ why }) => why).sort()).toEqual(["changed", "failed"]);
  expect([readdirSync(join(project.product.home, "outside")), project.read("g")]).toEqual([[], "just mine\n"]);
  expect(readdirSync(project.folder).sort()).toEqual(["d", "g"]);
});

test("a tree deeper than a path may be long comes back", async () => {
  const down = `for n in $(seq 40); do mkdir -p ${"d".repeat(200)}; cd -P ${"d".repeat(200)}; done`;
  await using project = newProject(`${down}; echo deep > f`);
  await project.agent("rm -rf d*");
  expect((await project.undo()).left).toEqual({});
  expect(project.owner("find . -name f -execdir cat {} +; rm -rf d*")).toBe("deep\n");
});

test("what was never stored is named, and is not removed, as it may be the only copy", async () => {
  const setUp = "seq 100 > large; mkfifo pipe; mkdir -p node_modules a/b/c; touch a/b/c/f";
  await using project = newProject(setUp, { limits: { fileBytes: 100, depth: 2 } });
  await project.agent("mv large moved; rm -r pipe node_modules a; mkfifo new-pipe; mkdir -p app/node_modules");
  const { left, complete } = await project.undo({ force: true });
  expect(left).toEqual({
    large: "not_covered",
    moved: "not_covered",
    "a/b/c": "not_covered",
    pipe: "skipped",
    node_modules: "skipped",
    "app/node_modules": "skipped",
    app: "skipped",
  });
  expect([complete, readdirSync(project.folder).sort()]).toEqual([false, ["a", "app", "moved"]]);
});

test("a folder that came back as one to skip gets its files back", async () => {
  await using project = newProject("mkdir src; echo 1 > src/f");
  await project.agent("rm -r src");
  await project.agent("mkdir src; touch src/CACHEDIR.TAG");
  await project.undo({ sinceMs: 0 });
  expect(project.read("src/f")).toBe("1\n");
});

test("a folder with a mark is covered again once it is back", async () => {
  await using project = newProject("mkdir src; echo 1 > src/f");
  const before = project.snapshot();
  await project.agent("touch src/CACHEDIR.TAG");
  await project.agent("rm -r src");
  await project.undo();
  await project.undo();
  expect(project.snapshot()).toEqual(before);
  expect(await project.changed(await project.agent("rm src/f"))).toEqual(["src/f"]);
});

test("a stored copy that is damaged is not put in a file's place", async () => {
  await using project = newProject("head -c 99999 /dev/zero > f");
  await project.agent("echo new > f");
  project.owner(`for copy in ${project.store.path}/objects/*; do echo rot > $copy; done`);
  expect([(await project.undo()).left, project.read("f"), existsSync(join(project.folder, "f"))]).toEqual([
    { f: "failed" },
    "new\n",
    true,
  ]);
  expect(readdirSync(project.folder)).toEqual(["f"]);
});
