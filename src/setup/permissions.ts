// What the agent may do here. It is settled before the machine is lent to anybody.
import { resolve } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { Places } from "../confine/places.ts";
import { sandboxCheck } from "../diagnose/doctor/sandbox.ts";
import { LEVELS, type Level, levelInForce, setPolicyLevel } from "../diagnose/policy-level.ts";
import { realFolder } from "../state/folders.ts";
import { expandHome } from "../state/profile.ts";
import type { State } from "../state/state.ts";
import type { Run, Step } from "./step.ts";

/** The real path of a folder that can be allowed. */
export function allowableFolder(state: State, typed: string): string {
  const refuse = (problem: string): Failure => new Failure("invalid_folder", problem);
  if (typed.trim() === "") throw refuse('Name a folder. The current one is ".".');
  const path = resolve(expandHome(typed, state.profile.home));
  const real = realFolder(path);
  if (!real) throw refuse(`${path} is not a folder that exists. Create it first.`);
  if (real === "/") throw refuse("The whole disk cannot be allowed. Name a folder in it.");
  if (new Places(state).isHidden(real)) throw refuse(`${real} is hidden from an agent, and cannot be allowed.`);
  return real;
}

export async function choosePolicy(state: State, wanted: Level | undefined): Promise<Step> {
  const { changed, notes } = wanted ? await setPolicyLevel(state, wanted) : { changed: false, notes: [] };
  const level = await levelInForce(state, "main");
  return { name: "policy", status: changed ? "changed" : "ok", detail: `${level}: ${LEVELS[level].means}.`, notes };
}

export async function allowFolders(state: State, wanted: readonly string[]): Promise<Step> {
  const added = wanted.filter((path) => !state.folders.allowed().includes(path));
  for (const path of added) await state.folders.allow(path, { origin: "cli" });
  const detail = state.folders.allowed().join(", ") || "None yet.";
  return { name: "folders", status: added.length > 0 ? "changed" : "ok", detail };
}

/** The summary promises a sandbox only where one was seen to hold. */
export async function checkSandbox({ state, signal }: Run): Promise<Step> {
  try {
    const { status, detail } = await sandboxCheck(state).run(signal);
    if (status === "ok") return { name: "sandbox", status, detail: "It holds on this system." };
    return { name: "sandbox", status: "skipped", detail: detail.replaceAll("\n", " ") };
  } catch (error) {
    signal.throwIfAborted();
    return { name: "sandbox", status: "todo", detail: `${messageOf(error)} Run "openclaw-mac selftest".` };
  }
}
