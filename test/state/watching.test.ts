import { expect, test } from "bun:test";
import { linkSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cachedFromFiles } from "../../src/state/files/cache.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { FileWatcher } from "../../src/state/files/watcher.ts";
import { State } from "../../src/state/state.ts";
import { LINUX } from "../support/platform.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

test("a change whose event is lost is found after a watch begins, and after a reader has met it", async () => {
  const [path, elsewhere] = [join(scratchDir(), "policy"), join(scratchDir(), "link")];
  writeFileSync(path, "1");
  // A folder's watch gets no event for a write through a hard link in another.
  linkSync(path, elsewhere);
  const read = cachedFromFiles((readFile) => readFile(path));
  let changes = 0;
  const watcher = new FileWatcher(() => changes++);
  using _close = { [Symbol.dispose]: () => watcher.close() };
  watcher.add(path);
  expect(read()).toBe("1");

  writeFileSync(elsewhere, "22");
  await waitFor("the first change", () => changes === 1);
  // Until the checks that follow a change are over.
  await Bun.sleep(2200);
  writeFileSync(elsewhere, "333");
  expect([read(), changes]).toEqual(["333", 1]);
  await waitFor("the second change", () => changes === 2);
});

test("a folder that is written by way of a link of the system is in force, and by way of another link is not", () => {
  const { profile, env, home } = newProduct();
  mkdirSync(join(home, "project"));
  symlinkSync("project", join(home, "link"));
  const system = LINUX ? "/lib" : "/var/tmp";
  writePrivateFile(join(profile.hostDir, "folders.json5"), JSON.stringify({ allowed: [system, "~/link"] }));
  using state = new State(profile, env);
  expect(state.folders.allowed()).toEqual([realpathSync(system)]);
});
