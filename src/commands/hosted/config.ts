import * as z from "zod/mini";

/** The part of openclaw.json that says what this machine hosts. Each server is checked alone, so that one cannot stop the rest. */
export const hostedConfigSchema = z.object({
  nodeHost: z.prefault(
    z.object({
      skills: z.prefault(z.object({ enabled: z._default(z.boolean(), true) }), {}),
      mcp: z.prefault(z.object({ servers: z._default(z.record(z.string(), z.unknown()), {}) }), {}),
    }),
    {},
  ),
});

/** The entries of the MCP servers that are not switched off. */
export function enabledServers({ nodeHost }: z.infer<typeof hostedConfigSchema>): [name: string, entry: unknown][] {
  return Object.entries(nodeHost.mcp.servers).filter(([, entry]) => Object(entry).enabled !== false);
}
