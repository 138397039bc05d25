import { expect, test } from "bun:test";
import { realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { traced } from "../../support/exec.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { nodeHostOf, RAN } from "./support.ts";

const inShell =
  (...shell) =>
  (argv) => [...shell, argv.join(" ")];
const behind =
  (...prefix) =>
  (argv) => [...prefix, ...argv];
const FORMS = [
  inShell("sh", "-c"),
  inShell("sh", "-xc"),
  inShell("bash", "-ec"),
  inShell("/bin/sh", "-lc"),
  inShell("bash", "--login", "-c"),
  inShell("env", "bash", "-xc"),
  behind("env"),
  behind("env", "A=b"),
  behind("nice"),
  behind("nice", "-n", "5"),
];

test("no shell flag or prefix hides an unlisted command, and the node host and the app agree", async () => {
  await using product = newProduct();
  const wrappers = ["sh", "bash", "env", "nice"].flatMap((name) => [name, realpathSync(Bun.which(name))]);
  const allowlist = [...wrappers, "uname"].map((pattern) => ({ pattern }));
  await setPolicy(product, { defaults: { security: "allowlist", ask: "on-miss" }, agents: { main: { allowlist } } });
  await product.startApp();
  const verdicts = {};
  for (const execHost of ["app", "local"]) {
    await using node = nodeHostOf(product, execHost);
    verdicts[execHost] = [];
    for (const wrap of FORMS) {
      const unlisted = traced();
      const argv = wrap(unlisted.argv);
      const { error } = await node.run(argv);
      expect([argv, unlisted.ran(), error?.message]).toEqual([
        argv,
        false,
        expect.stringContaining("approval required"),
      ]);
      verdicts[execHost].push((await node.run(wrap(["uname"]))).ok);
    }
  }
  expect(verdicts.app).toEqual(verdicts.local);
  expect(verdicts.app).toContain(true);
});

test("started with launchd's PATH, which, policy and spawn find the same program in exec.path", async () => {
  const [unusable, bin, other] = [scratchDir(), scratchDir(), scratchDir()];
  const fixture = join(bin, "fixture");
  writeFileSync(join(unusable, "fixture"), "");
  for (const dir of [bin, other]) writeFileSync(join(dir, "fixture"), '#!/bin/sh\necho "$0"\n', { mode: 0o755 });
  await using product = newProduct({ PATH: "/usr/bin:/bin:/usr/sbin:/sbin" });
  await product.cli(["settings", "set", "exec.path", JSON.stringify([unusable, bin])]);
  const agents = { main: { allowlist: [{ pattern: fixture }] } };
  await product.startApp();
  await using node = nodeHostOf(product);

  expect((await node.invoke("system.which", { bins: ["fixture"] })).payload).toEqual({ bins: { fixture } });
  expect((await product.cli(["policy", "check", "--", "fixture"])).stdout).toContain(`fixture: ${fixture}\n`);
  for (const security of ["allowlist", "full"]) {
    await setPolicy(product, { defaults: { security }, agents });
    // The last is the form that a Gateway sends to Linux.
    for (const argv of [["fixture"], ["/bin/sh", "-c", "fixture"], ["/bin/sh", "-lc", "fixture"]]) {
      const reply = await node.run(argv, { rawCommand: "fixture" });
      expect([security, argv, reply]).toMatchObject([security, argv, { ...RAN, payload: { stdout: `${fixture}\n` } }]);
    }
  }
  expect((await node.run(["fixture"], { env: { PATH: other } })).error.message).toContain("PATH");
});
