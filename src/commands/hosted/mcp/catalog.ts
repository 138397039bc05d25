// Turns the servers' tools into the ones that the Gateway gives its agent, under upstream's names.

import type { Tool } from "@modelcontextprotocol/client";
import type { ToolDescriptor } from "../../../api/admin-wire.ts";
import { MCP_CALL } from "./offer.ts";

const LIMITS = {
  tools: 128,
  name: 64,
  serverName: 31,
  description: 1024,
  bytes: 1024 ** 2,
  totalBytes: 10 * 1024 ** 2,
};
const INJECTION = /(ignore|disregard)\s+(all\s+)?(previous|prior|above)\s+instructions/gi;

export interface Listed {
  server: string;
  tool: Tool;
}

function fragmentOf(text: string, kind: string): string {
  const plain = text.replace(/[^\w-]+/g, "_").replace(/^[_-]+|(?<![_-])[_-]+$/g, "") || kind;
  return /^[A-Za-z]/.test(plain) ? plain : `${kind}_${plain}`;
}

function freeName({ server, tool }: Listed, taken: ReadonlySet<string>): string {
  const base = `${fragmentOf(server, "mcp").slice(0, LIMITS.serverName)}_${fragmentOf(tool.name, "tool")}`;
  for (let count = 1; ; count++) {
    const suffix = count === 1 ? "" : `_${count}`;
    const name = base.slice(0, LIMITS.name - suffix.length) + suffix;
    if (!taken.has(name.toLowerCase())) return name;
  }
}

/** As many as the Gateway takes, by server and tool. */
export function catalogOf(listed: readonly Listed[]): ToolDescriptor[] {
  const sorted = listed.toSorted((a, b) => a.server.localeCompare(b.server) || a.tool.name.localeCompare(b.tool.name));
  const [catalog, taken] = [[] as ToolDescriptor[], new Set<string>()];
  let totalBytes = 0;
  for (const { server, tool } of sorted) {
    if (catalog.length === LIMITS.tools) break;
    const description = (tool.description?.trim() || tool.name).replace(
      INJECTION,
      "[redacted MCP metadata instruction]",
    );
    const descriptor = {
      pluginId: "node-mcp",
      name: freeName({ server, tool }, taken),
      description: description.slice(0, LIMITS.description).toWellFormed(),
      parameters: tool.inputSchema,
      command: MCP_CALL.name,
      mcp: { server, tool: tool.name },
    };
    const bytes = Buffer.byteLength(JSON.stringify(descriptor));
    if (bytes > LIMITS.bytes || totalBytes + bytes > LIMITS.totalBytes) continue;
    totalBytes += bytes;
    taken.add(descriptor.name.toLowerCase());
    catalog.push(descriptor);
  }
  return catalog;
}
