import { VERSION } from "../base/version.ts";
import type { Command } from "../commands/command.ts";
import { type ConnectParams, PLATFORM } from "../gateway/protocol.ts";

/** What a node says of itself. The id is "node-host" because the Gateway sends no cancels to "openclaw-linux". */
export function nodeDeclaration(displayName: string, commands: readonly Command[], pathEnv: string): ConnectParams {
  return {
    role: "node",
    client: { id: "node-host", mode: "node", version: VERSION, displayName, ...PLATFORM },
    caps: [...new Set(commands.flatMap(({ name }) => name.split(".", 1)))],
    commands: commands.map((command) => command.name),
    pathEnv,
    ...Object.assign({}, ...commands.map((command) => command.declares)),
  };
}
