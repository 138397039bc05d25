import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { isWithin } from "../../base/paths.ts";
import { realPath } from "../../ffi/real-path.ts";
import type { State } from "../../state/state.ts";

export const SKILL_NAME = /^(?!.*--)[a-z0-9](?:[a-z0-9-]{0,62}[a-z0-9])?$/;

export function skillsFolder({ profile, env }: Pick<State, "profile" | "env">): string {
  return join(env.OPENCLAW_STATE_DIR?.trim() ? profile.stateDir : dirname(profile.configPath), "skills");
}

function skillFolder(skills: string, name: string): string | undefined {
  try {
    const folder = realPath(join(skills, name));
    return isWithin(folder, realPath(skills)) && statSync(join(folder, "SKILL.md")).isFile() ? folder : undefined;
  } catch {
    return undefined;
  }
}

/** The params, with the skill's folder in the place of a `cwd` of the form node://NODE/skills/NAME. */
export function inSkillFolder<Params extends { cwd?: string | null }>(
  params: Params,
  nodeId: string | undefined,
  state: State,
): Params {
  if (!params.cwd?.startsWith("node://")) return params;
  const prefix = `node://${encodeURIComponent(nodeId ?? "")}/skills/`;
  const name = params.cwd.startsWith(prefix) ? params.cwd.slice(prefix.length) : "";
  const refusal = (problem: string): Failure =>
    new Failure("INVALID_REQUEST", `INVALID_REQUEST: node skill cwd locator ${problem}`);
  if (!SKILL_NAME.test(name)) throw refusal(`is invalid for this node. Its form is ${prefix}NAME`);
  const cwd = skillFolder(skillsFolder(state), name);
  if (!cwd) throw refusal(`is unavailable. This node has no skill ${name}`);
  return { ...params, cwd };
}
