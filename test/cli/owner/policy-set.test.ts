import { expect, test } from "bun:test";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct, setPolicy, withApprovals } from "../../support/product.ts";

async function json(product, ...args) {
  const { exitCode, stdout, stderr } = await product.cli(["--json", ...args]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
  return JSON.parse(stdout);
}
const verdict = async (product, agent = "main") =>
  (await json(product, "policy", "check", "--agent", agent, "--", "/usr/bin/id")).verdict;
const stored = async (product) => (await withApprovals(product, (store) => store.read())).document;

test("each level takes effect with the app stopped, keeps the other keys, and is audited once", async () => {
  await using product = newProduct();
  const main = { allowlist: [{ id: "1", pattern: "/usr/bin/uname" }], autoAllowSkills: true };
  await setPolicy(product, { defaults: { askFallback: "allowlist" }, agents: { main } });
  for (const [level, expected] of Object.entries({ ask: "ask", allowlist: "deny", full: "allow", deny: "deny" })) {
    expect(await json(product, "policy", "set", level)).toEqual({ level, agent: null, changed: true, notes: [] });
    expect(await verdict(product)).toBe(expected);
  }
  expect((await json(product, "policy", "set", "Deny")).changed).toBe(false);
  expect(await stored(product)).toMatchObject({ defaults: { askFallback: "allowlist" }, agents: { main } });
  const audit = (await product.cli(["audit"])).stdout.split("\n").filter((line) => /\bcli\b|CLI/.test(line));
  expect(audit).toHaveLength(4);
  expect(audit[3]).toContain("defaults.security: deny");
});

test("no looser section outlasts it, and a stricter one or openclaw.json is named", async () => {
  await using product = newProduct();
  const open = { security: "full", ask: "off" };
  await setPolicy(product, { agents: { "*": open, main: open, work: { security: "deny" } } });
  const { notes } = await json(product, "policy", "set", "ask");
  expect(await Promise.all(["main", "new", "work"].map((id) => verdict(product, id)))).toEqual(["ask", "ask", "deny"]);
  expect(notes).toEqual([expect.stringMatching(/agents\.work.*policy set ask --agent work/)]);

  expect((await json(product, "policy", "set", "full", "--agent", "Work")).notes).toEqual([]);
  expect([await verdict(product, "work"), await verdict(product)]).toEqual(["allow", "ask"]);

  const agents = { entries: { work: { tools: { exec: { mode: "deny" } } } } };
  writePrivateFile(product.profile.configPath, JSON.stringify({ tools: { exec: { mode: "allowlist" } }, agents }));
  expect((await json(product, "policy", "set", "full")).notes).toEqual([
    expect.stringContaining('"allowlist" of tools.exec in openclaw.json'),
    expect.stringContaining('"deny" of tools.exec of agent work in openclaw.json'),
  ]);
});

test("bad words and the app's own commands are refused", async () => {
  await using product = newProduct();
  for (const args of [[], ["yolo"], ["full", "--agent", "*"], ["full", "--agent", ""]])
    expect((await product.cli(["policy", "set", ...args])).exitCode).toBe(1);
  await product.startApp();
  for (const args of [
    ["policy", "set", "deny"],
    ["setup", "--yes", "--policy", "deny"],
  ]) {
    const { stderr } = await product.cli(["exec", "--", binaryPath("openclaw-mac"), "--json", ...args]);
    expect(stderr).toContain("owner_only");
  }
  expect(await verdict(product)).toBe("allow");
});
