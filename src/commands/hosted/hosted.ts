import type { Pause } from "../../state/pause.ts";
import { type Command, type HostContext, lazyCommand, type Offer } from "../command.ts";
import { MCP_CALL } from "./mcp/offer.ts";
import type { McpServers } from "./mcp/servers.ts";
import { type FollowTools, publisher } from "./publish.ts";

/** The commands of `hostConfigured`. A node host that only forwards declares these, and loads no handler. */
export const HOSTED_OFFERS: readonly Offer[] = [MCP_CALL];

export interface Hosted {
  commands: Command[];
  followTools: FollowTools;
  stop(): Promise<void>;
}

/** What the owner has configured this machine to host. The MCP client is loaded only when a node has servers to publish. */
export function hostConfigured(context: Pick<HostContext, "state" | "judge"> & { pause: Pause }): Hosted {
  let servers: Promise<McpServers> | undefined;
  const followTools: FollowTools = async (listener, signal) => {
    servers ??= import("./mcp/servers.ts").then(({ McpServers }) => new McpServers(context));
    await (await servers).follow(listener, signal);
  };
  const call = lazyCommand({ ...MCP_CALL, attach: publisher(context.state, followTools) }, async () => [
    (await import("./mcp/call.ts")).toolCall(context.judge, await servers),
  ]);
  return { commands: [call], followTools, stop: async () => (await servers)?.stop() };
}
