import { messageOf } from "../base/failure.ts";
import { sandboxCheck } from "../diagnose/doctor/sandbox.ts";
import { LEVELS, type Level, levelInForce, setPolicyLevel } from "../diagnose/policy-level.ts";
import type { State } from "../state/state.ts";
import type { Run, Step } from "./step.ts";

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
