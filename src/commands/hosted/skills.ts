import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { isWithin } from "../../base/paths.ts";
import { isRecord } from "../../base/schema.ts";
import { realPath } from "../../ffi/real-path.ts";
import { readText } from "../../state/files/text.ts";
import { SKILL_NAME } from "./skill-places.ts";

/** The Gateway's. */
const LIMITS = { skills: 64, descriptionLength: 1024, bytes: 64 * 1024, totalBytes: 512 * 1024 };

const FRONT_MATTER = /^---[^\S\n]*\n(.*?)\n---[^\S\n]*(?:\n|$)/s;
/** People write these as prose, with colons and brackets that YAML would take for its own. */
const PROSE_LINES = [/^(description):[ \t]*(?![|>][-+\d]*\s*$)(\S.*)$/m, /^(read_when|summary):[ \t]*(.*: .*)$/gm];

export interface Skill {
  name: string;
  description: string;
  content: string;
}

function quoted(_line: string, key: string, text: string): string {
  return `${key}: ${JSON.stringify(text.trim().replace(/^(["'])(.*)\1$/, "$2"))}`;
}

/** The Gateway reads it again in the same way, and drops a skill for which it finds other values. */
function frontMatterOf(content: string): Record<string, unknown> {
  const block = FRONT_MATTER.exec(content.replace(/\r\n?/g, "\n"))?.[1];
  if (block === undefined) throw new Error("it must begin with its name and description between two lines of ---");
  const [description, others] = PROSE_LINES as [RegExp, RegExp];
  const withOthers = block.replace(others, quoted);
  let problem: unknown;
  for (const text of [block, withOthers, withOthers.replace(description, quoted)]) {
    try {
      const fields = Bun.YAML.parse(text);
      return isRecord(fields) ? fields : {};
    } catch (error) {
      problem = error;
    }
  }
  throw new Error(`its front matter is not valid (${messageOf(problem)})`);
}

function textOf(value: unknown): string {
  return typeof value === "object" ? "" : String(value ?? "").trim();
}

function readSkill(skills: string, name: string): Skill {
  const path = join(skills, name, "SKILL.md");
  if (!isWithin(realPath(path), join(realPath(skills), name))) throw new Error("it is reached through a link");
  const content = readText(path) ?? "";
  if (Buffer.byteLength(content) > LIMITS.bytes) throw new Error(`it is larger than ${LIMITS.bytes / 1024} KiB`);
  const fields = frontMatterOf(content);
  const description = textOf(fields.description);
  if (!SKILL_NAME.test(name)) throw new Error("a name has up to 64 lower-case letters, digits and single hyphens");
  if (textOf(fields.name) !== name) throw new Error(`its name must be that of its folder, ${name}`);
  if (!description || description.length > LIMITS.descriptionLength)
    throw new Error(`it needs a description of up to ${LIMITS.descriptionLength} characters`);
  return { name, description, content };
}

/** The valid skills in a folder, by name. Each other one is logged with its fault. */
export function readSkills(folder: string): Skill[] {
  const skills: Skill[] = [];
  let totalBytes = 0;
  if (existsSync(join(folder, "SKILL.md"))) log.warn(`Skipped ${folder}/SKILL.md: a skill needs a folder of its own.`);
  for (const name of readdirSync(folder).sort()) {
    const path = join(folder, name, "SKILL.md");
    if (name.startsWith(".") || !existsSync(path)) continue;
    try {
      const skill = readSkill(folder, name);
      const bytes = Buffer.byteLength(skill.content);
      if (skills.length >= LIMITS.skills || totalBytes + bytes > LIMITS.totalBytes)
        throw new Error(`a node may have ${LIMITS.skills} skills, of ${LIMITS.totalBytes / 1024} KiB together`);
      totalBytes += bytes;
      skills.push(skill);
    } catch (error) {
      log.warn(`Skipped ${path}: ${messageOf(error)}.`);
    }
  }
  return skills;
}
