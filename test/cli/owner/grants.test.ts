import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { SettingsFile } from "../../../src/state/settings.ts";
import { newProduct, setPolicy } from "../../support/product.ts";

test("an entry that can never match is not listed as live", async () => {
  const product = newProduct();
  await setPolicy(product, { agents: { main: { allowlist: [{ pattern: "id" }, { pattern: "no-such-program" }] } } });
  const rows = (await product.cli(["grants", "list"])).stdout.trim().split("\n").slice(1);
  expect(rows.map((row) => row.split("\t").slice(3))).toEqual([
    ["always", expect.stringContaining("id")],
    ["never matches", expect.stringMatching(/no-such-program.*not found in PATH/)],
  ]);
  const listed = JSON.parse((await product.cli(["grants", "list", "--json"])).stdout);
  expect(listed.map(({ problem }) => problem)).toEqual([undefined, "it is not found in PATH"]);

  writePrivateFile(new SettingsFile(product.profile).path, "{ broken");
  const { stdout, stderr } = await product.cli(["grants", "list", "--json"]);
  expect([JSON.parse(stdout).length, stderr]).toEqual([2, expect.stringContaining("Cannot tell")]);
});

test("add grants what a prompt would offer, with the app's PATH, and says why it grants nothing else", async () => {
  await using product = newProduct();
  const agents = { shut: { security: "deny" }, wary: { ask: "always" } };
  await setPolicy(product, { defaults: { security: "allowlist", ask: "off" }, agents });
  const add = async (...args) => {
    const { exitCode, stdout, stderr } = await product.cli(["grants", "add", "--json", ...args]);
    return exitCode === 0 ? JSON.parse(stdout) : JSON.parse(stderr).error.message;
  };
  const exits = (...commands) =>
    Promise.all(commands.map(async (argv) => (await product.cli(["exec", "--", ...argv])).exitCode));
  expect(await add("--", "id", "-u")).toMatchObject({ agentId: "main", scope: "exact", expiresAtMs: null });

  const bin = join(product.home, "bin");
  mkdirSync(bin);
  writeFileSync(join(bin, "tool"), "#!/bin/sh\n", { mode: 0o755 });
  await product.startApp(undefined, { env: { PATH: `${bin}:${product.env.PATH}` } });
  const timed = await add("--scope", "subcommand", "--for", "1h", "--", "tool", "log", "-3");
  expect(timed).toMatchObject({ pattern: join(bin, "tool"), expiresAtMs: expect.any(Number) });
  expect(await exits(["id", "-u"], ["id", "-g"], ["tool", "log"], ["tool", "push"])).toEqual([0, 126, 0, 126]);

  await product.cli(["rules", "add", "ask", "--", "uname"]);
  const refused = [
    [["--scope", "program", "--", "bash"], "bash runs whatever it is given"],
    [["--scope", "program", "--", "env"], "env runs whatever it is given"],
    [["--scope", "program", "--", "xargs", "id"], "xargs runs whatever it is given"],
    [["--scope", "subcommand", "--", "rm", "x"], "Use --scope exact or program"],
    [["--", "no-such-program"], "no-such-program"],
    [["--", "sh", "-c", "date > file"], "no grant can cover"],
    [["--", "uname"], "rule 1"],
    [["--agent", "shut", "--", "date"], "security: deny"],
    [["--agent", "wary", "--", "date"], "ask: always"],
    [["--agent", "*", "--", "date"], "an agent's id"],
    [["--for", "ever", "--", "date"], "duration"],
    [[], 'after "--"'],
  ];
  expect(await Promise.all(refused.map(([args]) => add(...args)))).toEqual(
    refused.map(([, why]) => expect.stringContaining(why)),
  );
  expect(JSON.parse((await product.cli(["grants", "--json"])).stdout)).toHaveLength(2);
  const records = JSON.parse((await product.cli(["audit", "--json"])).stdout);
  expect(records.filter(({ kind }) => kind === "grant")).toMatchObject([
    { origin: "cli", command: "id -u" },
    { origin: "cli", reason: expect.stringContaining(timed.id) },
  ]);
});
