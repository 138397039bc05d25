// Pointing the agent's `exec` tool at this machine.
import * as z from "zod/mini";
import { callApp } from "../api/operation-client.ts";
import { Failure, messageOf } from "../base/failure.ts";
import {
  type AgentExec,
  CONFIG_TIMEOUT_MS,
  type ConfigChange,
  changesForEveryone,
  commandFor,
} from "../gateway/agent-exec.ts";
import type { Connection } from "../gateway/connection.ts";
import { editConfig } from "../state/config/edit.ts";
import type { Administrator } from "./administrator.ts";
import { appStatus, POLL_MS, type Run, type Step } from "./step.ts";

const APPLY_TIMEOUT_MS = 30_000;
const RESTART = "openclaw gateway restart";

const fileSchema = z.object({ path: z.string(), hash: z.nullish(z.string()) });

async function read({ state, signal }: Run): Promise<AgentExec | undefined> {
  return (await callApp(state, "status", { withAgentExec: true }, { signal, timeoutMs: CONFIG_TIMEOUT_MS })).agentExec;
}

/** A JSON merge patch. */
function patchOf(changes: ConfigChange[]): object {
  const groups = Map.groupBy(changes, ({ path }) => path[0]);
  const inner = (group: ConfigChange[]): unknown =>
    group.find(({ path }) => path.length === 1)?.value ??
    patchOf(group.map(({ path, value }) => ({ path: path.slice(1), value })));
  return Object.fromEntries([...groups].map(([key, group]) => [key, inner(group)]));
}

async function write(
  { state }: Run,
  administrator: Connection,
  local: boolean,
  changes: ConfigChange[],
): Promise<void> {
  const options = { timeoutMs: CONFIG_TIMEOUT_MS };
  const { path, hash } = fileSchema.parse(await administrator.request("config.get", {}, options));
  // Our edit keeps the file's comments, and the Gateway's does not.
  if (local && path === state.profile.configPath) return editConfig(state.profile, state.env, () => changes);
  const patch = { raw: JSON.stringify(patchOf(changes)), baseHash: hash ?? undefined };
  await administrator.request("config.patch", patch, options);
}

async function takesEffect(run: Run): Promise<boolean> {
  const deadline = performance.now() + APPLY_TIMEOUT_MS;
  while (performance.now() < deadline) {
    const exec = await read(run);
    if (exec?.applied && exec.changes.length === 0) return true;
    await Bun.sleep(POLL_MS);
  }
  return false;
}

/** Makes the changes, or says why they are left to the owner. */
async function change(run: Run, administrator: Administrator, changes: ConfigChange[]): Promise<string | undefined> {
  const status = await appStatus(run);
  const connection = await administrator.connect(status);
  if (!connection) return "Setup has no right to change the Gateway's config.";
  if (!(await run.consents(changes.map(commandFor)))) return "The Gateway's config was left as it is.";
  return write(run, connection, status.primary.mode === "local", changes).then(() => undefined, messageOf);
}

export async function pointAgentHere(
  run: Run,
  administrator: Administrator,
  nodeId: string,
): Promise<Step & { agent: string }> {
  const exec = await read(run);
  if (!exec) {
    if (!(await appStatus(run)).node?.nodeOnly)
      throw new Failure("setup_failed", "The connection to the Gateway was lost. Run setup again.");
    const detail = "A setup code gives no right to the Gateway's config, which must send the agent's commands here.";
    return {
      name: "agent",
      agent: "main",
      status: "todo",
      detail,
      commands: changesForEveryone(nodeId).map(commandFor),
    };
  }
  const { agent, changes, obstacles, notes } = exec;
  const problems = obstacles.map(({ problem }) => problem);
  const commands = obstacles.map(({ command }) => command);
  const refusal = changes.length > 0 ? await change(run, administrator, changes) : undefined;
  if (refusal) {
    problems.unshift(`Agent ${agent}'s commands are not directed here yet. ${refusal}`);
    commands.unshift(...changes.map(commandFor));
  } else if (changes.length > 0 && !(await takesEffect(run))) {
    problems.push("The Gateway's config was changed, but the Gateway has not loaded it.");
    commands.push(RESTART);
  }
  if (problems.length > 0) return { name: "agent", agent, status: "todo", detail: problems.join(" "), notes, commands };
  const status = changes.length > 0 ? "changed" : "ok";
  return { name: "agent", agent, status, detail: `Agent ${agent}'s commands come to this computer.`, notes };
}
