import { expect, test } from "bun:test";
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
