// Where a Gateway's config sends its default agent's `exec` tool, and what in it keeps commands from running.
import { hostname } from "node:os";
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { check } from "../base/schema.ts";
import type { Connection } from "./connection.ts";

/** A Gateway's first answer loads its whole schema. */
export const CONFIG_TIMEOUT_MS = 60_000;
/** The Gateway takes the start of a node's id from this length on. */
const SHORTEST_ID = 6;
const PROFILES_WITHOUT_EXEC = ["minimal", "messaging"];
const NAMES_OF_EXEC = ["exec", "bash", "group:runtime"];

const text = z.optional(z.string());
const names = z.optional(z.array(z.string()));
const toolsSchema = z.prefault(
  z.object({
    profile: text,
    allow: names,
    alsoAllow: names,
    deny: names,
    exec: z.prefault(z.object({ host: text, node: text, mode: text, security: text, ask: text }), {}),
  }),
  {},
);
const configSchema = z.object({
  tools: toolsSchema,
  agents: z.optional(z.object({ entries: z.optional(z.record(z.string(), z.object({ tools: toolsSchema }))) })),
});
const snapshotSchema = z.object({
  valid: z.boolean(),
  config: configSchema,
  configRevisionHash: z.nullish(z.string()),
  appliedConfigHash: z.nullish(z.string()),
});
/** An agent's id goes into commands that the user will paste into a shell. */
const PLAIN_ID = /^[\w-]+$/;
const defaultsSchema = z.object({ defaultAgentId: z.string().check(z.regex(PLAIN_ID)) });

export interface ConfigChange {
  path: string[];
  value: string;
}

export interface AgentExec {
  agent: string;
  host: string;
  node?: string;
  /** Those that would send its commands to our node. */
  changes: ConfigChange[];
  /** Limits that the Gateway's owner chose, under which no command runs at all. Each has a command for that machine. */
  obstacles: { problem: string; command: string }[];
  notes: string[];
  /** False while the Gateway still runs on an earlier version of its config. */
  applied: boolean;
}

/** The `tools` of the agent or of everyone, with its place in the config. */
type Layer = z.infer<typeof toolsSchema> & { path: string[] };

export function commandFor({ path, value }: ConfigChange): string {
  return `openclaw config set ${path.join(".")} ${value}`;
}

export function changesForEveryone(nodeId: string): ConfigChange[] {
  return Object.entries({ node: nodeId, host: "node" }).map(([key, value]) => ({
    path: ["tools", "exec", key],
    value,
  }));
}

export function namesNode(reference: string, nodeId: string): boolean {
  const name = reference.trim().toLowerCase();
  return name === hostname().toLowerCase() || (name.length >= SHORTEST_ID && nodeId.startsWith(name));
}

export async function readAgentExec(operator: Connection, nodeId: string, signal: AbortSignal): Promise<AgentExec> {
  const snapshot = await operator.request("config.get", {}, { signal, timeoutMs: CONFIG_TIMEOUT_MS });
  const agent = defaultsSchema.safeParse(operator.hello.snapshot?.sessionDefaults).data?.defaultAgentId ?? "main";
  return agentExecOf(snapshot, agent, nodeId);
}

export function agentExecOf(snapshot: unknown, agent: string, nodeId: string): AgentExec {
  const checked = check(snapshotSchema, snapshot);
  if (!checked.ok)
    throw new Failure("gateway_protocol", `The Gateway's config is not understood (${checked.problem}).`);
  const { valid, config, configRevisionHash, appliedConfigHash } = checked.value;
  if (!valid) throw new Failure("gateway_error", `The Gateway's config is invalid. Run "openclaw doctor" there.`);
  const agents = Object.entries(config.agents?.entries ?? {}).filter(([id]) => PLAIN_ID.test(id));
  const isDefault = (id: string): boolean => id.toLowerCase() === agent;
  // The one that wins comes first.
  const layers: Layer[] = [
    ...agents
      .filter(([id]) => isDefault(id))
      .map(([id, { tools }]) => ({ ...tools, path: ["agents", "entries", id, "tools"] })),
    { ...config.tools, path: ["tools"] },
  ];
  const isRight = { node: (value: string) => namesNode(value, nodeId), host: (value: string) => value === "node" };
  const changes = (["node", "host"] as const).flatMap((key) => {
    const { exec, path } = layers.find((layer) => layer.exec[key] !== undefined) ?? {
      ...config.tools,
      path: ["tools"],
    };
    return isRight[key](exec[key] ?? "")
      ? []
      : [{ path: [...path, "exec", key], value: key === "node" ? nodeId : "node" }];
  });
  const elsewhere = agents
    .filter(
      ([id, { tools }]) =>
        !isDefault(id) && !(isRight.host(tools.exec.host ?? "node") && isRight.node(tools.exec.node ?? nodeId)),
    )
    .map(([id]) => `Agent ${id} has a tools.exec of its own on the Gateway, which sends its commands elsewhere.`);
  const { obstacles, notes } = limitsOf(layers);
  return {
    agent,
    host: layers.find(({ exec }) => exec.host)?.exec.host ?? "auto",
    node: layers.find(({ exec }) => exec.node)?.exec.node,
    changes,
    obstacles,
    notes: [...notes, ...elsewhere],
    applied: !appliedConfigHash || appliedConfigHash === configRevisionHash,
  };
}

function coversExec(patterns: string[] = []): boolean {
  const globs = patterns.map((pattern) => new Bun.Glob(pattern.trim().toLowerCase()));
  return NAMES_OF_EXEC.some((name) => globs.some((glob) => glob.match(name)));
}

function limitsOf(layers: Layer[]): Pick<AgentExec, "obstacles" | "notes"> {
  const obstacles: AgentExec["obstacles"] = [];
  const notes: string[] = [];
  const block = (path: string[], why: string, value: string): void =>
    void obstacles.push({ problem: `The Gateway's ${path.join(".")} ${why}.`, command: commandFor({ path, value }) });
  const list = (items: string[]): string => `'${JSON.stringify(items).replaceAll("'", "\\u0027")}'`;

  const profiled = layers.find(({ profile }) => profile);
  const alsoAllowed = coversExec(layers.find(({ alsoAllow }) => alsoAllow)?.alsoAllow);
  if (profiled && PROFILES_WITHOUT_EXEC.includes(profiled.profile ?? "") && !alsoAllowed)
    block([...profiled.path, "profile"], `is ${profiled.profile}, which has no exec tool`, "coding");
  for (const { path, allow = [], deny = [] } of layers) {
    if (allow.length > 0 && !coversExec(allow))
      block([...path, "allow"], "leaves out the exec tool", list([...allow, "exec"]));
    if (coversExec(deny))
      block([...path, "deny"], "takes the exec tool away", list(deny.filter((name) => !coversExec([name]))));
  }
  for (const [field, open] of [
    ["security", "full"],
    ["ask", "off"],
  ] as const) {
    const layer = layers.find(({ exec }) => exec.mode ?? exec[field]);
    const key = layer?.exec.mode ? "mode" : field;
    const value = layer?.exec[key];
    if (!layer || value === open || (key === "mode" && field === "ask")) continue;
    const path = [...layer.path, "exec", key];
    if (value === "deny") block(path, "is deny", "full");
    else notes.push(`The Gateway's ${path.join(".")} is ${value}, which applies on top of this machine's policy.`);
  }
  return { obstacles, notes };
}
