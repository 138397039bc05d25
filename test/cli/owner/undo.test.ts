import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { binaryPath, type Product } from "../../support/harness/product.ts";
import { linuxTest } from "../../support/platform.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { newProject } from "../../undo/support.ts";

async function json(product: Product, ...args: string[]) {
  const { exitCode, stdout, stderr } = await product.cli([...args, "--json"]);
  return { exitCode, ...(stdout && JSON.parse(stdout)), code: stderr && JSON.parse(stderr).error.code };
}

/** All that a real terminal shows. `answer` is typed at the question. */
async function onTerminal(product: Product, args: string[], answer?: string): Promise<string> {
  let screen = "";
  const closed = Promise.withResolvers<void>();
  const child = Bun.spawn([binaryPath("openclaw-mac"), ...args], {
    env: { ...product.env, TERM: "xterm" },
    terminal: {
      data(_terminal, bytes) {
        screen += Buffer.from(bytes).toString();
      },
      exit: () => closed.resolve(),
    },
  });
  if (answer) {
    await waitFor("the question", () => screen.includes("commands?"));
    child.terminal.write(answer);
  }
  await Promise.all([child.exited, closed.promise]);
  child.terminal.close();
  return screen;
}

test("with nothing recorded there is nothing to list or undo, and no store is made", async () => {
  await using product = newProduct();
  expect(await json(product, "changes")).toMatchObject({ exitCode: 0, changes: [], notCovered: [] });
  expect(await json(product, "undo")).toEqual({ exitCode: 3, code: "nothing_to_undo" });
  expect(await json(product, "undo", "abc")).toEqual({ exitCode: 3, code: "not_found" });
  expect(await json(product, "changes", "show", "abc")).toEqual({ exitCode: 3, code: "not_found" });
  expect(await json(product, "undo", "abc", "--since", "1h")).toEqual({ exitCode: 1, code: "usage" });
  expect(await json(product, "changes", "--since", "soon")).toEqual({ exitCode: 1, code: "usage" });
  expect(existsSync(`${product.profile.hostDir}/undo`)).toBe(false);
});

linuxTest("changes lists and shows what a command did, with nothing that steers the terminal", async () => {
  await using project = newProject("mkdir -p .git/hooks; printf 'one\\ntwo\\n' > text; touch gone .git/config");
  const { product, folder } = project;
  const id = await project.agent(
    `printf 'one\\n\\033[2Jtwo\\n' > text; rm gone; printf '\\0' > "$(printf 'bin\\n\\377')"; seq 300000 > huge
     echo x | tee .git/config > .git/hooks/pre-commit; API_TOKEN=made-up-value true`,
  );
  const at = (...names: string[]) => names.map((name) => `${folder}/${name}`);
  const { changes } = await json(product, "changes", "--since", "1h", "--agent", "Main");
  expect(changes).toMatchObject([
    {
      id,
      agent: "main",
      added: at(".git/hooks/pre-commit", "bin\n\\xff", "huge"),
      changed: at(".git/config", "text"),
      removed: at("gone"),
      notes: [{ git: "git config" }, { git: "git hook" }],
    },
  ]);
  expect(changes[0].command).not.toContain("made-up-value");
  expect((await json(product, "changes", "--agent", "other")).changes).toEqual([]);
  const listed = (await product.cli(["changes"])).stdout;
  expect(listed).toMatch(/^ {2}added +\[GIT HOOK.*\] \.git\/hooks\/pre-commit$/m);
  expect(listed).toContain("  added    bin\\n\\xff\n");

  const shown = (await product.cli(["changes", "show", id])).stdout;
  expect(shown).toContain(`changed  ${folder}/text\n@@ -1,2 +1,2 @@\n one\n-two\n+\\u{1b}[2Jtwo\n`);
  expect(shown).toContain("# binary (1 bytes)\n");
  expect(shown).toContain("# too large to show (1.9 MiB)\n");
  expect(shown).not.toContain("\x1b");
  expect(await onTerminal(product, ["changes", "show", id])).toContain("\x1b[32m+\\u{1b}[2Jtwo\x1b[0m");
});

test("undo asks before several commands, names what it leaves, and can be undone", async () => {
  await using project = newProject("echo old > f");
  const { product, folder } = project;
  await project.agent("echo agent > f");
  await project.agent("touch new");
  const after = project.snapshot();
  expect(await json(product, "undo", "--since", "1h")).toEqual({ exitCode: 1, code: "usage" });
  const foreseen = { exitCode: 0, dryRun: true, restored: [`${folder}/f`], removed: [`${folder}/new`] };
  expect(await json(product, "undo", "--since", "1h", "--dry-run")).toMatchObject(foreseen);
  expect(await onTerminal(product, ["undo", "--since", "1h"], "\r")).toContain("Nothing was undone.");
  expect(project.snapshot()).toEqual(after);

  const [, id] = /openclaw-mac undo (\w+)/.exec(await onTerminal(product, ["undo", "--since", "1h"], "y"));
  expect([readdirSync(folder), project.read("f")]).toEqual([["f"], "old\n"]);
  expect(await json(product, "undo")).toMatchObject({ code: "nothing_to_undo" });
  expect((await product.cli(["undo", id])).exitCode).toBe(0);
  expect(project.snapshot()).toEqual(after);

  project.owner("echo mine > f");
  const left = [{ path: `${folder}/f`, why: "changed" }];
  expect(await json(product, "undo", "--since", "1h", "--yes")).toMatchObject({
    exitCode: 3,
    code: "undo_incomplete",
    left,
  });
  expect(await json(product, "undo", "--since", "1h", "--yes", "--force")).toMatchObject({ exitCode: 0, ok: true });
  expect(project.read("f")).toBe("old\n");
});

test("changes makes a folder's first checkpoint, with progress, and says what is not covered", async () => {
  await using project = newProject("mkdir node_modules; dd if=/dev/null of=disk.img bs=1024 seek=2097152 2>/dev/null");
  const { product, folder } = project;
  await Bun.write(`${product.profile.hostDir}/folders.json5`, JSON.stringify({ allowed: [folder] }));
  const screen = await onTerminal(product, ["changes"]);
  expect(screen).toContain(`Making the first checkpoint of ${folder}`);
  expect(screen).toContain(`Not covered by undo: ${folder}/disk.img (it is larger than 1 GiB)`);
  const { notCovered } = await json(product, "changes");
  expect(notCovered.map(({ path }) => path)).toEqual([`${folder}/disk.img`, `${folder}/node_modules`]);
});
