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

async function publishConfigured(client: Client, state: State, followTools: FollowTools): Promise<void> {
  const config = await eventually(configReader(state.profile, state.env, hostedConfigSchema), client.signal);
  const publishSkills = async (folder: string): Promise<void> => {
    const { readSkills } = await import("./skills.ts");
    client.publish("node.skills.update", { skills: readSkills(folder) });
  };
  const folder = skillsFolder(state);
  await Promise.all([
    config.nodeHost.skills.enabled && existsSync(folder) && publishSkills(folder),
    enabledServers(config).length > 0 &&
      followTools((tools) => client.publish("node.pluginTools.update", { tools }), client.signal),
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
