import { expect, test } from "bun:test";
import fs from "node:fs";
import fc from "fast-check";
import { LINUX } from "../support/platform.ts";
import { rounds } from "../support/properties/rounds.ts";
import { newProject, WATCHERS } from "./support.ts";

const name = fc.constantFrom("a", "b", "c", ".git", "new\nline", LINUX ? "\xff\xfe" : "\xc3\xa9", "-x y");
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
const content = fc.oneof(
  fc.uint8Array({ maxLength: 8 }),
  fc.nat(255).map((byte) => new Uint8Array(70_000).fill(byte)),
);
const KINDS = ["write", "write", "append", "disguise", "mkdir", "remove", "move", "move", "symlink", "link", "chmod"];
const edit = fc.record({
  kind: fc.constantFrom(...KINDS),
  path,
  other: path,
  content,
  mode: fc.constantFrom(0o700, 0o755, 0o750, 0o1777),
});
const edits = fc.array(edit, { maxLength: 12, size: "max" });

function apply(folder: string, { kind, path, other, content, mode }): void {
  const at = (relative: string) => Buffer.from(`${folder}/${relative}`, "latin1");
  const [target, second] = [at(path), at(other)];
  const makeParent = (relative: string) => fs.mkdirSync(at(relative.replace(/[^/]*$/, "")), { recursive: true });
  try {
    if (kind === "remove") fs.rmSync(target, { recursive: true });
    else makeParent(path);
    if (kind === "write") fs.writeFileSync(target, content);
    if (kind === "append") fs.appendFileSync(target, content);
    if (kind === "mkdir") fs.mkdirSync(target);
    if (kind === "move") fs.renameSync(second, target);
    if (kind === "symlink") fs.symlinkSync(second, target);
    if (kind === "link") fs.linkSync(second, target);
    if (kind === "chmod") fs.chmodSync(target, mode);
    if (kind === "disguise") {
      const { atime, mtime } = fs.statSync(target);
      fs.writeFileSync(
        target,
        fs.readFileSync(target).map((byte) => byte ^ 1),
      );
      fs.utimesSync(target, atime, mtime);
    }
  } catch (error) {
    // An edit that does not fit the tree fails, as it would in a shell.
    if (!/^(E[A-Z]+|ERR_FS_.*)$/.test(error.code)) throw error;
  }
}

test.each(WATCHERS)(
  "random commands in a random tree are undone byte for byte, and redone, %s",
  async (_, openWatcher) => {
    const property = fc.asyncProperty(
      edits,
      edits,
      fc.array(edits, { minLength: 1, maxLength: 3 }),
      async (tree, owners, commands) => {
        await using project = newProject("", { openWatcher });
        const applyAll = (some) => some.forEach((each) => void apply(project.folder, each));
        applyAll(tree);
        await project.agent("true");
        applyAll(owners);
        const states = [project.snapshot()];
        for (const command of commands) {
          const checkpoint = await project.begin("edit");
          applyAll(command);
          await checkpoint.end();
          if (!Bun.deepEquals(project.snapshot(), states.at(-1))) states.push(project.snapshot());
        }
        expect(await project.commands()).toHaveLength(states.length - 1);
        if (states.length === 1) return;

        const all = await project.undo({ sinceMs: 0 });
        expect([all.left, project.snapshot()]).toEqual([{}, states[0]]);
        if (!all.id) return;
        await project.undo({ id: all.id });
        expect(project.snapshot()).toEqual(states.at(-1));
        for (const state of states.slice(0, -1).reverse()) {
          expect([(await project.undo()).left, project.snapshot()]).toEqual([{}, state]);
        }
      },
    );
    for (const round of rounds(15)) await fc.assert(property, round);
  },
);
