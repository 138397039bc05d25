import { VERSION } from "../base/version.ts";
import type { Command } from "../commands/command.ts";
import { type ConnectParams, PLATFORM } from "../gateway/protocol.ts";

/** Upstream's, so that a node that it has paired needs no new approval. Any other is the first part of a command's name. */
const CAPABILITIES: Record<string, string> = { dir: "file", fs: "system" };

function capabilityOf(command: string): string {
  const [family = ""] = command.split(".", 1);
  return CAPABILITIES[family] ?? family;
}

/** What a node says of itself. The id is "node-host" because the Gateway sends no cancels to "openclaw-linux". */
export function nodeDeclaration(displayName: string, commands: readonly Command[], pathEnv: string): ConnectParams {
  return {
    role: "node",
    client: { id: "node-host", mode: "node", version: VERSION, displayName, ...PLATFORM },
    caps: [...new Set(commands.map(({ name }) => capabilityOf(name)))],
    commands: commands.map((command) => command.name),
    pathEnv,
    ...Object.assign({}, ...commands.map((command) => command.declares)),
  };
}
