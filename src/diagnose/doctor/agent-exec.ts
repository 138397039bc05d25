import { callApp } from "../../api/operation-client.ts";
import { messageOf } from "../../base/failure.ts";
import { changesForEveryone, commandFor, namesNode } from "../../gateway/agent-exec.ts";
import { Device } from "../../gateway/identity.ts";
import { readHostRecord } from "../../node/host-settings.ts";
import { openSecretStore } from "../../state/secrets.ts";
import type { State } from "../../state/state.ts";
import type { AppAnswers } from "./app.ts";
import { type Check, type Finding, ok, skipped, together, warning } from "./checks.ts";

const REPLY_TIMEOUT_MS = 6000;
const SETUP = 'Run "openclaw-mac setup".';

async function namesNodeHost(reference: string, { profile }: State): Promise<boolean> {
  if (readHostRecord(profile)?.shownAs?.toLowerCase() === reference.trim().toLowerCase()) return true;
  const secrets = openSecretStore("file", profile);
  if ((await secrets.get("device-key.node-host")) === undefined) return false;
  return namesNode(reference, (await Device.load(secrets, "node-host")).id);
}

async function examine({ status }: AppAnswers, state: State): Promise<Finding> {
  const { id, nodeOnly } = status?.node ?? {};
  if (!id || status?.primary.connection.state !== "connected") return skipped("The app is not connected.");
  if (nodeOnly) {
    const commands = changesForEveryone(id).map(commandFor).join(" && ");
    return skipped(`A setup code does not let the app read the Gateway's config. It must have had: ${commands}`);
  }
  const exec = await callApp(state, "status", { withAgentExec: true }, { timeoutMs: REPLY_TIMEOUT_MS }).then(
    (answer) => answer.agentExec ?? "The app is not connected.",
    messageOf,
  );
  if (typeof exec === "string") return skipped(`The Gateway's config could not be read. ${exec}`);
  const { agent, host, node, obstacles } = exec;
  if (host !== "node")
    return warning(
      `Agent ${agent}'s commands do not come here, so this policy never sees them: tools.exec.host is ${host}.`,
      SETUP,
    );
  if (node && !namesNode(node, id) && !(await namesNodeHost(node, state)))
    return warning(`Agent ${agent}'s commands do not come here: tools.exec.node is ${node}.`, SETUP);
  const problems = obstacles.map(({ problem, command }): [string, string] => [
    problem,
    `On the Gateway's machine, run: ${command}`,
  ]);
  const when = node ? "" : ", while no other node is connected";
  return together("warning", problems) ?? ok(`Agent ${agent}'s commands come here${when}.`);
}

export function agentExecCheck(answers: Promise<AppAnswers>, state: State): Check {
  return { name: "agent", fix: SETUP, run: async () => examine(await answers, state) };
}
