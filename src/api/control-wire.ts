import { join } from "node:path";
import * as z from "zod/mini";

/** Swift's dates count seconds from 2001. */
export const SWIFT_EPOCH_MS = 978_307_200_000;

export function controlSocketPath(profileDir: string): string {
  return join(profileDir, "mac-control.sock");
}

/** Null is the same as absent. */
function optional<T>(schema: z.ZodMiniType<T>): z.ZodMiniOptional<z.ZodMiniType<T | undefined>> {
  const absentForNull = z.transform((value: T | null) => value ?? undefined);
  return z.optional(z.pipe(z.nullable(schema), absentForNull));
}

const text = optional(z.string());

export const controlRequestSchema = z.object({
  mode: text,
  transport: text,
  sshTarget: text,
  identityPath: text,
  hostKeyPolicy: text,
  url: text,
  token: text,
  password: text,
  tlsFingerprint: text,
  name: text,
  idOrName: text,
  remotePort: optional(z.int()),
  localPort: optional(z.int()),
  browser: optional(z.boolean()),
  deadline: optional(z.number()),
  /** Ours, for `primary.set`, in the place of an address and a secret. */
  setupCode: text,
  /** Ours: `status` also asks the Gateway where its agent's commands go. */
  withAgentExec: optional(z.boolean()),
});

export type ControlRequest = z.infer<typeof controlRequestSchema> & { operation?: string };

export const nodeStatusSchema = z.object({
  /** "pairing": the Gateway admits no call before `approveCommand` is run. */
  state: z.enum(["disconnected", "connecting", "pairing", "connected", "degraded"]),
  id: z.optional(z.string()),
  /** Those that it advertises. */
  commands: z.array(z.string()),
  /** Those of them that the Gateway's policy drops. */
  dropped: z.array(z.string()),
  approveCommand: z.optional(z.string()),
  /** Paired by a setup code, the app is no operator: it cannot read the Gateway's config or answer its approvals. */
  nodeOnly: z.optional(z.boolean()),
  error: z.optional(z.string()),
  nextAttemptAt: z.optional(z.string()),
  /** What the owner has to do, a sentence each. */
  advice: z.array(z.string()),
});
export type NodeStatus = z.infer<typeof nodeStatusSchema>;

const connectionSchema = z.object({
  state: z.enum(["disconnected", "connecting", "connected", "degraded", "unavailable"]),
  gatewayVersion: z.optional(z.string()),
  error: z.optional(z.string()),
});

export const primaryStatusSchema = z.object({
  mode: z.enum(["unconfigured", "local", "remote"]),
  transport: z.nullable(z.enum(["ssh", "direct"])),
  url: z.string(),
  sshTarget: z.optional(z.string()),
  remotePort: z.optional(z.int()),
  tunnel: z.object({ running: z.boolean(), localPort: z.optional(z.int()) }),
  connection: connectionSchema,
});

export const gatewayStatusSchema = z.object({
  kind: z.enum(["remote", "local"]),
  id: z.string(),
  name: z.string(),
  url: z.string(),
  auth: z.enum(["token", "password", "browser", "unavailable"]),
  identity: z.optional(
    z.object({ provider: z.literal("cloudflareAccess"), subject: z.string(), expiresAt: z.string() }),
  ),
  connection: connectionSchema,
});

const agentExecSchema = z.object({
  agent: z.string(),
  host: z.string(),
  node: z.optional(z.string()),
  changes: z.array(z.object({ path: z.array(z.string()), value: z.string() })),
  obstacles: z.array(z.object({ problem: z.string(), command: z.string() })),
  notes: z.array(z.string()),
  applied: z.boolean(),
});

export const appStatusSchema = z.object({
  primary: primaryStatusSchema,
  gateways: z.array(gatewayStatusSchema),
  app: z.object({ version: z.string(), build: z.string(), profile: z.string() }),
  /** Only beside a remote primary. */
  localGateway: z.optional(z.object({ hosting: z.boolean(), port: z.int(), running: z.boolean() })),
  /** Ours, and only while the app has a primary to be a node of. */
  node: z.optional(nodeStatusSchema),
  /** Ours, if it was asked for and the app is connected as an operator. */
  agentExec: z.optional(agentExecSchema),
});

export type ConnectionStatus = z.infer<typeof connectionSchema>;
export type PrimaryStatus = z.infer<typeof primaryStatusSchema>;
export type GatewayStatus = z.infer<typeof gatewayStatusSchema>;
export type AppStatus = z.infer<typeof appStatusSchema>;
