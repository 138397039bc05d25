import { expect, test } from "bun:test";
import fc from "fast-check";
import * as z from "zod/mini";
import { Failure } from "../../src/base/failure.ts";
import { editConfig } from "../../src/state/config/edit.ts";
import { configReader } from "../../src/state/config/reader.ts";
import { readText, writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { parseRules } from "../../src/state/rules.ts";
import { SETTING_KEYS, SettingsFile, settingValue } from "../../src/state/settings.ts";
import { anyValue, damaged, mistyped } from "../support/properties/json.ts";
import { rounds } from "../support/properties/rounds.ts";
import { scratchDir } from "../support/scratch.ts";

const newProfile = () => resolveProfile(undefined, { HOME: scratchDir() });
const readConfig = (profile) => configReader(profile, {}, z.any())();

/** False after an error that is meant for the user. Any other is thrown. */
async function succeeds(action: () => unknown): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    if (error instanceof Failure) return false;
    throw error;
  }
}

test("a rules file is read, or refused with a message", async () => {
  const rule = { decision: "deny", argv: ["git", "pu*"], reason: "no", match: ["git push"], notMatch: [["git"]] };
  const file = mistyped(damaged([{ rules: [rule, { decision: "ask", argv: ["~/x"], agent: "main" }] }]));
  const outcomes = new Set();
  const property = fc.asyncProperty(
    file,
    async (text) => void outcomes.add(await succeeds(() => parseRules(text, "rules", "/home/u"))),
  );
  for (const round of rounds(1500)) await fc.assert(property, round);
  expect(outcomes.size).toBe(2);
});

test("a rules file may hold a line separator, and a reserved word as a key is placed", () => {
  const rules = (more) => parseRules(`{rules: [{decision: "deny", argv: ["a"], ${more}}]}`, "rules", "/home/u").all;
  expect(rules('reason: "a\u2028b"')).toHaveLength(1);
  expect(() => rules('for: "main"')).toThrow("rules at line 1, column 42");
});

test("a setting is stored and reads back, or the file stays as it was", async () => {
  const profile = newProfile();
  const file = mistyped(damaged([{ camera: { enabled: true, inputs: ["/dev/a"] }, "exec.path": ["/a"] }, {}]));
  const typed = fc.oneof(fc.constantFrom("true", "False", "5", "/a b", "file", "['~/a']"), mistyped(anyValue));
  let stored = 0;
  const property = fc.asyncProperty(file, fc.constantFrom(...SETTING_KEYS), typed, async (text, key, value) => {
    const settings = new SettingsFile(profile);
    writePrivateFile(settings.path, text);
    const before = readText(settings.path);
    if (await succeeds(() => settings.set(key, settingValue(key, value)))) {
      stored++;
      expect(settings.current()[key]).toEqual(settingValue(key, value));
    } else expect(readText(settings.path)).toBe(before);
  });
  for (const round of rounds(200)) await fc.assert(property, round);
  expect(stored).toBeGreaterThan(0);
});

test("a config edit reads back, or the file stays as it was", async () => {
  const profile = newProfile();
  const file = mistyped(damaged([{ gateway: { mode: "local", remote: { url: "a" } }, env: { vars: { A: "b" } } }]));
  let stored = 0;
  const property = fc.asyncProperty(file, fc.string({ unit: "binary" }), async (text, value) => {
    writePrivateFile(profile.configPath, text);
    const before = readText(profile.configPath);
    if (await succeeds(() => editConfig(profile, {}, () => [{ path: ["gateway", "remote", "url"], value }]))) {
      stored++;
      expect(readConfig(profile).gateway.remote.url).toBe(value);
    } else expect(readText(profile.configPath)).toBe(before);
  });
  for (const round of rounds(100)) await fc.assert(property, round);
  expect(stored).toBeGreaterThan(0);
});

test("a file that nests too deeply is refused by name", () => {
  const profile = newProfile();
  const text = `{rules:${"[".repeat(30_000)}${"]".repeat(30_000)}}`;
  writePrivateFile(profile.configPath, text);
  expect(() => readConfig(profile)).toThrow(profile.configPath);
  expect(() => parseRules(text, "rules.json5", "/home/u")).toThrow("rules.json5");
});
