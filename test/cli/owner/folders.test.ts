import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { State } from "../../../src/state/state.ts";
import { askApp } from "../../support/exec.ts";
import { binaryPath, type Product } from "../../support/harness/product.ts";
import { linuxTest } from "../../support/platform.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

function folderIn({ home }: Product, name: string): string {
  mkdirSync(join(home, name), { recursive: true });
  return join(home, name);
}

const listed = async (product: Product) => JSON.parse((await product.cli(["folders", "list", "--json"])).stdout);

test("a folder is allowed by its real path, revoked after it has become a link, and both are audited", async () => {
  await using product = newProduct();
  const path = folderIn(product, "my app");
  symlinkSync(path, join(product.home, "short"));
  expect((await product.cli(["folders", "allow", "~/short/"])).stdout).toStartWith(
    `An agent may now change ${path}.\n`,
  );
  expect(await listed(product)).toEqual([{ path, status: "allowed", untilMs: null }]);

  rmSync(path, { recursive: true });
  symlinkSync(folderIn(product, "Documents"), path);
  expect(await listed(product)).toEqual([{ path, status: "link", untilMs: null }]);
  expect((await product.cli(["folders", "revoke", "my app"])).exitCode).toBe(0);
  expect(await listed(product)).toEqual([]);
  const { stdout } = await product.cli(["audit", "--json"]);
  expect(stdout).toContain(`"after":"allowed: ${path}"`);
  expect(stdout).toContain(`"before":"allowed: ${path}"`);
});

test("allow says what undo does not cover", async () => {
  await using product = newProduct();
  writeFileSync(join(folderIn(product, "app/node_modules"), "a.js"), "");
  expect((await product.cli(["folders", "allow", "app"])).stderr).toMatch(/Not covered by undo: .*node_modules/);
  await product.cli(["settings", "set", "undo.enabled", "false"]);
  const { notCovered } = JSON.parse((await product.cli(["folders", "allow", "app", "--json"])).stdout);
  expect(notCovered).toEqual([expect.stringContaining("undo.enabled")]);
});

test("what cannot be allowed or revoked is an invalid_folder", async () => {
  await using product = newProduct();
  symlinkSync(folderIn(product, ".ssh"), join(product.home, "keys"));
  folderIn(product, ".openclaw/host");
  writeFileSync(join(product.home, "file"), "");
  const calls = [
    ...["/", "", "keys", ".openclaw/host", "file", "missing"].map((dir) => ["allow", dir]),
    ["revoke", "."],
  ];
  for (const call of calls) {
    const { exitCode, stderr } = await product.cli(["folders", ...call, "--json"]);
    expect([call, exitCode, JSON.parse(stderr).error.code]).toEqual([call, 3, "invalid_folder"]);
  }
  expect(await listed(product)).toEqual([]);
});

test("writers at the same moment lose nothing", async () => {
  await using product = newProduct();
  const paths = ["a", "b", "c", "d", "e"].map((name) => folderIn(product, name));
  await Promise.all(paths.map((path) => product.cli(["folders", "allow", path])));
  expect((await listed(product)).map(({ path }) => path).sort()).toEqual(paths);
});

test("a file edited by hand is read, and a broken one is named and left as it is", async () => {
  await using product = newProduct();
  const [path, file] = [folderIn(product, "app"), join(product.profile.hostDir, "folders.json5")];
  writePrivateFile(file, '\ufeff// mine\r\n{allowed: ["~/app/",], refused: [{path: "/old", untilMs: 1}]}');
  expect(await listed(product)).toEqual([{ path, status: "allowed", untilMs: null }]);
  writePrivateFile(file, '{allowed: ["app"]}');
  for (const call of [["list"], ["allow", path]])
    expect((await product.cli(["folders", ...call])).stderr).toContain(file);
  expect(readFileSync(file, "utf8")).toBe('{allowed: ["app"]}');
});

test("another process knows of a refusal, until the folder is allowed", async () => {
  await using product = newProduct();
  using state = new State(product.profile, product.env);
  const path = folderIn(product, "app");
  await state.folders.refuse(path, { origin: "app" });
  expect(await listed(product)).toEqual([{ path, status: "refused", untilMs: expect.any(Number) }]);
  expect([`${path}/src`, `${path}2`].map((each) => state.folders.isRefused(each))).toEqual([true, false]);
  await product.cli(["folders", "allow", path]);
  expect([state.folders.isRefused(path), state.folders.allowed()]).toEqual([false, [path]]);
});

test("a command that the app ran cannot allow a folder", async () => {
  await using product = newProduct();
  const cli = binaryPath("openclaw-mac");
  await setPolicy(product, { agents: { main: { security: "allowlist", allowlist: [{ pattern: cli }] } } });
  await product.startApp();
  expect(JSON.stringify(await askApp(product, [cli, "folders", "allow", ".", "--json"]))).toContain("owner_only");
  expect(await listed(product)).toEqual([]);
});

test("the agent's workspace can be allowed, so that undo covers it, and no other agent gets in", async () => {
  await using product = newProduct();
  const path = folderIn(product, ".openclaw/workspace");
  writeFileSync(join(path, "MEMORY.md"), "notes");
  expect(await product.cli(["folders", "allow", path])).toMatchObject({ exitCode: 0, stderr: "" });
  expect(await listed(product)).toEqual([{ path, status: "allowed", untilMs: null }]);
  await product.startApp();
  const remove = (agentId: string) => askApp(product, ["/bin/rm", `${path}/MEMORY.md`], { agentId });
  expect(JSON.stringify(await remove("other"))).toContain('"success":false');
  expect(JSON.stringify(await remove("main"))).toContain('"success":true');
  expect((await product.cli(["undo"])).exitCode).toBe(0);
  expect(readFileSync(join(path, "MEMORY.md"), "utf8")).toBe("notes");
});

linuxTest("allow says when no file can be made directly in the folder", async () => {
  await using product = newProduct();
  const path = folderIn(product, "app");
  expect((await product.cli(["folders", "allow", path])).stderr).toBe("");
  await product.cli(["settings", "set", "sandbox.hidden", '["~/app/.env"]']);
  expect((await product.cli(["folders", "allow", path])).stderr).toContain("directly in it");
});

test("an edit by hand is audited as from outside, and our own only once", async () => {
  await using product = newProduct();
  const [ours, byHand] = [folderIn(product, "a"), folderIn(product, "b")];
  await product.startApp();
  await product.cli(["folders", "allow", ours]);
  writePrivateFile(join(product.profile.hostDir, "folders.json5"), JSON.stringify({ allowed: [ours, byHand] }));
  const audit = async () => (await product.cli(["audit", "--json"])).stdout;
  await waitFor("the record", async () => (await audit()).includes(byHand));
  expect(JSON.parse(await audit())).toMatchObject([
    { origin: "cli", command: "folders", verdict: "allow", after: `allowed: ${ours}` },
    { origin: "outside", command: "folders", after: `allowed: ${byHand}` },
  ]);
});

test("in a terminal, allowing a folder makes its first checkpoint", async () => {
  await using product = newProduct();
  const path = folderIn(product, "app");
  let screen = "";
  const terminal = {
    data(_, bytes) {
      screen += Buffer.from(bytes);
    },
  };
  const cli = Bun.spawn([binaryPath("openclaw-mac"), "folders", "allow", path], { env: product.env, terminal });
  expect(await cli.exited).toBe(0);
  await waitFor("the result", () => screen.includes("may now change"));
  cli.terminal.close();
  expect(screen).toContain(`Changes in ${path} can now be undone`);
});
