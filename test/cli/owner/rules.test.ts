import { expect, test } from "bun:test";
import { existsSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { rulesPath } from "../../../src/state/rules.ts";
import { addRule, removeRule } from "../../../src/state/rules-edit.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { newProduct, setPolicy } from "../../support/product.ts";

async function json(product, ...args) {
  const { exitCode, stdout, stderr } = await product.cli(["--json", ...args]);
  return exitCode === 0 ? JSON.parse(stdout) : JSON.parse(stderr).error;
}

test("rules are added and removed with or without the app, by the owner alone, and recorded", async () => {
  await using product = newProduct();
  await setPolicy(product, { defaults: { security: "full", ask: "off" } });
  const add = ["rules", "add", "DENY", "--reason", 'not "now"', "--agent", "Main", "--", "echo", "--json"];
  const rule = { number: 1, decision: "deny", argv: ["echo", "--json"], reason: 'not "now"', agent: "main" };
  expect(await json(product, ...add)).toEqual({ ...rule, changed: true });
  expect(await json(product, ...add)).toEqual({ ...rule, changed: false });
  expect(await json(product, "rules")).toEqual([rule]);
  await product.startApp();
  const exec = (...argv) => product.cli(["exec", "--", ...argv]);
  expect(await exec("echo", "--json")).toMatchObject({ exitCode: 126, stderr: expect.stringContaining("not") });
  for (const args of [
    ["rules", "remove", "1"],
    ["rules", "add", "ask", "--", "id"],
    ["grants", "add", "--", "id"],
  ])
    expect((await exec(binaryPath("openclaw-mac"), "--json", ...args)).stderr).toContain("owner_only");
  expect(await json(product, "rules", "remove", "1")).toEqual(rule);
  expect((await exec("echo", "--json")).exitCode).toBe(0);
  expect((await json(product, "audit")).filter(({ command }) => command === "rules")).toMatchObject([
    { origin: "cli", after: expect.stringContaining("echo") },
    { origin: "cli", before: expect.stringContaining("echo") },
  ]);
});

test("bad input writes nothing", async () => {
  const product = newProduct();
  const codes = [
    ["add", "allow", "--", "rm"],
    ["add", "deny"],
    ["add", "deny", "--", "git push"],
    ["add", "deny", "--", "git", "\u2014force"],
    ["add", "deny", "--agent", "", "--", "rm"],
    ["remove", "first"],
    ["remove", "0"],
    ["remove", "1"],
  ].map(async (args) => (await json(product, "rules", ...args)).code);
  expect(await Promise.all(codes)).toEqual([...Array(6).fill("usage"), "not_found", "not_found"]);
  expect(existsSync(rulesPath(product.profile))).toBe(false);
});

const OLD = '{ decision: "ask", argv: ["a"] }';
const NEW = '{ decision: "deny", argv: ["b"] }';
const QUOTED = '{ "decision": "deny", "argv": ["b"] }';

test.each([
  ["", `{\n  rules: [\n    ${NEW}\n  ],\n}\n`, "{\n  rules: [\n  ],\n}\n"],
  [
    `\ufeff// top\r\n{\r\n\tRules: [\r\n\t\t// why\r\n\t\t${OLD}, // 😀\r\n\t],\r\n}\r\n`,
    `\ufeff// top\r\n{\r\n\tRules: [\r\n\t\t// why\r\n\t\t${OLD}, // 😀\r\n\t\t${NEW},\r\n\t],\r\n}\r\n`,
    `\ufeff// top\r\n{\r\n\tRules: [\r\n\t\t// why\r\n\t\t// 😀\r\n\t\t${NEW},\r\n\t],\r\n}\r\n`,
  ],
  [`{"rules": [${OLD}]}`, `{"rules": [${OLD}, ${QUOTED}]}`, `{"rules": [${QUOTED}]}`],
  ["{ /* none */ }", expect.stringMatching(/none.*"deny"/s), expect.stringMatching(/none.*\[\s*\]/s)],
])("%j keeps its form, its link and its mode", async (before, added, removed) => {
  const { profile, home } = newProduct();
  const target = join(home, "dotfile");
  writeFileSync(target, before, { mode: 0o640 });
  mkdirSync(profile.hostDir, { recursive: true });
  symlinkSync(target, rulesPath(profile));
  await addRule(profile, { decision: "deny", argv: ["b"] });
  expect(readFileSync(target, "utf8")).toEqual(added);
  await removeRule(profile, 1);
  expect(readFileSync(target, "utf8")).toEqual(removed);
  expect([lstatSync(rulesPath(profile)).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([true, 0o640]);
});

test("a broken file is left as it is, except to remove the broken rule", async () => {
  const { profile } = newProduct();
  const text = `{ rules: [${OLD}, { decision: "maybe" }] }`;
  writePrivateFile(rulesPath(profile), text);
  await expect(addRule(profile, { decision: "deny", argv: ["b"] })).rejects.toThrow("rule 2");
  await expect(removeRule(profile, 1)).rejects.toThrow("rule 2");
  expect(readFileSync(rulesPath(profile), "utf8")).toBe(text);
  await removeRule(profile, 2);
  expect(readFileSync(rulesPath(profile), "utf8")).toBe(`{ rules: [${OLD}] }`);
});

test("rules that are added at once are all kept", async () => {
  const product = newProduct();
  await Promise.all(["a", "b", "c"].map((name) => product.cli(["rules", "add", "ask", "--", name])));
  expect((await json(product, "rules")).flatMap(({ argv }) => argv).sort()).toEqual(["a", "b", "c"]);
});
