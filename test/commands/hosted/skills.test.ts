import { expect, spyOn, test } from "bun:test";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { log } from "../../../src/base/log.ts";
import { inSkillFolder } from "../../../src/commands/hosted/skill-places.ts";
import { readSkills } from "../../../src/commands/hosted/skills.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { setupUpstream } from "../../support/harness/setup-upstream.ts";
import { scratchDir } from "../../support/scratch.ts";

const skill = (name, body = "") => `---\nname: ${name}\ndescription: Does it.\n---\n${body}`;

function scan(files, folder = scratchDir()) {
  for (const [name, text] of Object.entries(files)) writePrivateFile(join(folder, name, "SKILL.md"), text);
  using warn = spyOn(log, "warn").mockImplementation(() => {});
  return { skills: readSkills(folder), warnings: warn.mock.calls.join("\n") };
}

test("every skill that OpenClaw ships is read", async () => {
  const folder = join((await setupUpstream()).packageDir, "skills");
  const { skills, warnings } = scan({}, folder);
  expect(warnings).toBe("");
  expect(skills.map(({ name }) => name)).toEqual(
    readdirSync(folder)
      .filter((name) => !name.includes("."))
      .sort(),
  );
});

test.each([
  ["Its-Name", skill("Its-Name"), /lower-case/],
  ["other", skill("named"), /that of its folder, other/],
  ["bare", "# Bare\n", /between two lines of ---/],
  ["broken", "---\nname: broken\ndescription: x\nmetadata: {\n---\n", /front matter is not valid/],
  ["mute", "---\nname: mute\n---\n", /needs a description/],
  ["wordy", `---\nname: wordy\ndescription: ${"x".repeat(1025)}\n---\n`, /up to 1024/],
  ["large", skill("large", "é".repeat(33_000)), /larger than 64 KiB/],
  [".", skill("root"), /folder of its own/],
])("the skill in %s is left out, with the cause", (name, text, cause) => {
  const { skills, warnings } = scan({ [name]: text, good: skill("good") });
  expect(skills.map((each) => each.name)).toEqual(["good"]);
  expect(warnings).toMatch(cause);
});

test("no more is published than the Gateway takes", () => {
  const many = (count, body) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`s${n}`, skill(`s${n}`, body)]));
  expect(scan(many(65, "")).skills).toHaveLength(64);
  expect(scan(many(9, "x".repeat(64_000))).skills).toHaveLength(8);
});

test("a locator names a skill of this node, in the folder beside the config, and nothing else", () => {
  const [beside, elsewhere] = [scratchDir(), scratchDir()];
  const env = { HOME: scratchDir(), OPENCLAW_CONFIG_PATH: join(beside, "mine.json") };
  const cwdOf = (cwd) => inSkillFolder({ cwd }, "n 1", { env, profile: resolveProfile(undefined, env) }).cwd;
  const skills = join(beside, "skills");
  mkdirSync(join(skills, "empty"), { recursive: true });
  writePrivateFile(join(elsewhere, "SKILL.md"), skill("linked"));
  symlinkSync(elsewhere, join(skills, "linked"));
  expect(scan({ good: skill("good") }, skills).warnings).toMatch(/linked.*through a link/);

  expect([cwdOf("node://n%201/skills/good"), cwdOf("/srv")]).toEqual([join(skills, "good"), "/srv"]);
  for (const cwd of ["n2/skills/good", "n%201/skills/..", "n%201/skills/good/../empty", "n%201/skills/"])
    expect(() => cwdOf(`node://${cwd}`)).toThrow("is invalid for this node");
  for (const name of ["absent", "empty", "linked"])
    expect(() => cwdOf(`node://n%201/skills/${name}`)).toThrow("is unavailable");
});
