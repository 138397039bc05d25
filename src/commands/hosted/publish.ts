import { existsSync } from "node:fs";
import type { ToolDescriptor } from "../../api/admin-wire.ts";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { configReader } from "../../state/config/reader.ts";
import { eventually } from "../../state/files/waiting.ts";
import type { State } from "../../state/state.ts";
import type { Client } from "../command.ts";
import { enabledServers, hostedConfigSchema } from "./config.ts";
import { skillsFolder } from "./skill-places.ts";
import { publishStats } from "./stats.ts";

/** Has the MCP servers started, and tells of their tools now and at each change, until the signal aborts. */
export type FollowTools = (listener: (tools: ToolDescriptor[]) => void, signal: AbortSignal) => Promise<void>;

/** Sends the newest version of a list, one at a time, and again once the node is paired. Gives the function that sets it. */
function publication(client: Client, method: string, key: string): (list: readonly object[]) => void {
  let newest: readonly object[] = [];
  let sent: readonly object[] | undefined = newest;
  let sending = Promise.resolve();
  const sendNewest = async (): Promise<void> => {
    if (Bun.deepEquals(sent, newest)) return;
    sent = newest;
    await client.request(method, { [key]: newest }).catch((error: unknown) => {
      sent = undefined;
      if (!client.signal.aborted) log.warn(`The Gateway did not take this node's ${key}: ${messageOf(error)}`);
    });
  };
  const publish = (list: readonly object[]): void => {
    newest = list;
    sending = sending.then(sendNewest);
  };
  client.onPaired(() => publish(newest));
  return publish;
}

async function publishConfigured(client: Client, state: State, followTools: FollowTools): Promise<void> {
  const config = await eventually(configReader(state.profile, state.env, hostedConfigSchema), client.signal);
  const publishSkills = async (folder: string): Promise<void> => {
    const { readSkills } = await import("./skills.ts");
    publication(client, "node.skills.update", "skills")(readSkills(folder));
  };
  const folder = skillsFolder(state);
  await Promise.all([
    config.nodeHost.skills.enabled && existsSync(folder) && publishSkills(folder),
    enabledServers(config).length > 0 &&
      followTools(publication(client, "node.pluginTools.update", "tools"), client.signal),
  ]);
}

/** For each connection: tells the Gateway of this machine's load, skills and MCP tools. */
export function publisher(state: State, followTools: FollowTools): (client: Client) => void {
  return (client) => {
    publishStats(client, state.profile.home);
    publishConfigured(client, state, followTools).catch((error: unknown) => {
      if (!client.signal.aborted) log.warn(`Cannot publish skills or MCP tools: ${messageOf(error)}`);
    });
  };
}
