import * as z from "zod/mini";
import { askSchema, securitySchema } from "./document.ts";

const names = z.optional(z.array(z.string()));

const safeBinProfileSchema = z.object({
  minPositional: z.optional(z.int()),
  maxPositional: z.optional(z.int()),
  allowedValueFlags: names,
  deniedFlags: names,
});

const layerSchema = z.object({
  mode: z.optional(z.enum(["deny", "allowlist", "ask", "auto", "full"])),
  security: z.optional(securitySchema),
  ask: z.optional(askSchema),
  strictInlineEval: z.optional(z.boolean()),
  safeBins: z.nullish(z.array(z.string())),
  safeBinTrustedDirs: names,
  safeBinProfiles: z.optional(z.record(z.string(), safeBinProfileSchema)),
});

const toolsSchema = z.optional(z.object({ exec: z.optional(layerSchema) }));

/** The part of openclaw.json that bears on commands: `tools.exec`, for everyone and per agent. */
export const execConfigSchema = z.object({
  tools: toolsSchema,
  agents: z.optional(
    z.object({
      entries: z.optional(z.record(z.string(), z.object({ tools: toolsSchema }))),
      list: z.optional(z.array(z.object({ id: z.string(), tools: toolsSchema }))),
    }),
  ),
});

export type ExecConfig = z.infer<typeof execConfigSchema>;
export type ExecConfigLayer = z.infer<typeof layerSchema>;

export function rosterOf({ agents }: ExecConfig): { id: string; tools?: ExecConfig["tools"] }[] {
  return [...Object.entries(agents?.entries ?? {}).map(([id, agent]) => ({ id, ...agent })), ...(agents?.list ?? [])];
}

/** The layers that apply to an agent, the one that wins first, each with its place in the file. */
export function configLayers(config: ExecConfig, agentId: string | undefined): [string, ExecConfigLayer][] {
  // Unlike the approvals document, the config ignores the case of an agent's id.
  const own = rosterOf(config).find(({ id }) => id.trim().toLowerCase() === agentId?.toLowerCase())?.tools?.exec;
  const layers: [string, ExecConfigLayer][] = [];
  if (own) layers.push([`tools.exec of agent ${agentId} in openclaw.json`, own]);
  if (config.tools?.exec) layers.push(["tools.exec in openclaw.json", config.tools.exec]);
  return layers;
}
