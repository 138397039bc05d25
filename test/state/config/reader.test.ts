// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
import { expect, test } from "bun:test";
import { join } from "node:path";
import * as z from "zod/mini";
import { configReader } from "../../../src/state/config/reader.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { askApp } from "../../support/exec.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";

function write({ stateDir }, files) {
  for (const [name, text] of Object.entries(files)) writePrivateFile(join(stateDir, name), text);
}

function read(files, env = {}) {
  const profile = resolveProfile(undefined, { HOME: scratchDir() });
  write(profile, files);
  return configReader(profile, env, z.unknown())();
}

test("the app obeys tools.exec however the file is written, and follows each edit", async () => {
  await using product = newProduct({ LEVEL: "deny" });
  await product.startApp();
  const deny = '{\n"tools": {"exec": {"security": "deny"}}\n}\n';
  const spellings = [
    { "openclaw.json": deny },
    { "openclaw.json": `// mine\n${deny}`.replaceAll("\n", "\r") },
    { "openclaw.json": `\ufeff${deny.replaceAll("\n", "\r\n")}` },
    { "openclaw.json": "// mine\r\n{ tools: { /* strict */ exec: { security: 'deny', }, }, } // end" },
    { "openclaw.json": '{ tools: { exec: { security: "${LEVEL}" } } }' },
    { "openclaw.json": '{ tools: { exec: { security: "${SAVED}" } } }', ".env": '\ufeff# mine\r\nSAVED="deny"\r\n' },
    { "openclaw.json": '{ $include: "parts/tools.json5" }', "parts/tools.json5": `\ufeff${deny}` },
  ];
  for (const files of spellings) {
    write(product.profile, { "openclaw.json": "{} // nothing yet\n" });
    expect(await askApp(product, ["true"])).toMatchObject({ ok: true });
    write(product.profile, files);
    // A file that cannot be read denies too, but adds its cause to the message.
    expect((await askApp(product, ["true"])).error.message).toBe("SYSTEM_RUN_DISABLED: security=deny");
  }
  write(product.profile, { "parts/tools.json5": "{}" });
  expect(await askApp(product, ["true"])).toMatchObject({ ok: true });
});

test("includes merge in order, each relative to its own file, under the keys beside them", () => {
  const files = {
    "openclaw.json": '{ $include: ["a.json5", "sub/b.json5"], own: { x: 3 } }',
    "a.json5": "{ list: [1], own: { x: 1, y: 1 }, last: 'a' }",
    "sub/b.json5": '{ list: { $include: "c.json5" }, last: "b" }',
    "sub/c.json5": "[2]",
  };
  expect(read(files)).toEqual({ list: [1, 2], own: { x: 3, y: 1 }, last: "b" });
});

test("a variable comes from the environment, then the state directory's .env, then env.vars", () => {
  const config = { env: { vars: { A: "inline", B: "inline", C: "inline" } }, text: "${A} ${B} ${C} ${D} $${A} ${a}" };
  const files = { "openclaw.json": JSON.stringify(config), ".env": "A=file\nexport B=file\n" };
  expect(read(files, { A: "process", a: "lower" }).text).toBe("process file inline ${D} ${A} ${a}");
});

test.each([
  ["is missing", '{ $include: "absent.json5" }', /absent\.json5, which does not exist/],
  ["leads in a circle", '{ $include: "openclaw.json" }', /leads in a circle/],
  ["lies outside", '{ $include: "../outside.json5" }', /which is outside/],
  ["is no path", "{ $include: 1 }", /must be a path/],
  ["is broken", '{ $include: "broken.json5" }', /broken\.json5 is not valid JSON5 at line 2/],
])("an include that %s is named", (_name, text, message) => {
  const files = { "openclaw.json": text, "../outside.json5": "{}", "broken.json5": "{\n a: }" };
  expect(() => read(files)).toThrow(message);
});

test("OPENCLAW_INCLUDE_ROOTS admits another directory, even after one that is gone", () => {
  const stateDir = scratchDir();
  write({ stateDir }, { "shared.json5": "{ a: 1 }" });
  const files = { "openclaw.json": `{ $include: "${stateDir}/shared.json5" }` };
  expect(read(files, { OPENCLAW_INCLUDE_ROOTS: `${stateDir}/gone:${stateDir}` })).toEqual({ a: 1 });
});
