import { hostname } from "node:os";
import * as z from "zod/mini";
import { VERSION } from "../base/version.ts";

export const PROTOCOL_VERSION = 4;

export const OLDEST_GATEWAY = "2026.7.35";

/** An older one drops from an approved plan the policy under which it was made, without which we do not run it. */
export const OLDEST_TO_APPROVE = "2026.8.1";

export const PLATFORM =
  process.platform === "darwin"
    ? { platform: "macos", deviceFamily: "Mac" }
    : { platform: "linux", deviceFamily: "Linux" };

export type Role = "node" | "operator";

export interface ClientInfo {
  /** The Gateway accepts only names on its own list. */
  id: "node-host" | "openclaw-macos" | "openclaw-linux" | "cli" | "gateway-client" | "openclaw-probe";
  mode: "node" | "ui" | "cli" | "backend" | "probe";
  version: string;
  /** "macos" with family "Mac", or "linux" with "Linux". Any other node silently loses `system.run`. */
  platform: string;
  deviceFamily?: string;
  displayName?: string;
  instanceId?: string;
  modelIdentifier?: string;
}

/** What a client says about itself in `connect`. */
export interface ConnectParams {
  role: Role;
  client: ClientInfo;
  scopes?: string[];
  caps?: string[];
  commands?: string[];
  permissions?: Record<string, boolean>;
  pathEnv?: string;
  /** What `computer.act` can do here. */
  computerUse?: object;
}

export interface Auth<Value = string> {
  token?: Value;
  password?: Value;
  deviceToken?: string;
  /** From a setup code. */
  bootstrapToken?: string;
}

export interface DeviceProof {
  id: string;
  publicKey: string;
  signature: string;
  signedAt: number;
  nonce: string;
}

export const challengeSchema = z.object({ nonce: z.string(), ts: z.number() });
export type Challenge = z.infer<typeof challengeSchema>;

const remoteErrorSchema = z.object({
  code: z.string(),
  message: z.string(),
  details: z.optional(z.unknown()),
  retryable: z.optional(z.boolean()),
  retryAfterMs: z.optional(z.number()),
});
export type RemoteError = z.infer<typeof remoteErrorSchema>;

const payload = z.optional(z.unknown());

export const frameSchema = z.union([
  z.object({ type: z.literal("event"), event: z.string(), payload }),
  z.object({ type: z.literal("res"), id: z.string(), ok: z.literal(true), payload }),
  z.object({ type: z.literal("res"), id: z.string(), ok: z.literal(false), error: remoteErrorSchema }),
]);

export const helloSchema = z.object({
  type: z.literal("hello-ok"),
  protocol: z.number(),
  server: z.object({ version: z.string(), connId: z.optional(z.string()) }),
  features: z.optional(z.object({ methods: z.array(z.string()), events: z.array(z.string()) })),
  snapshot: z.optional(z.record(z.string(), z.unknown())),
  auth: z.optional(
    z.object({ method: z.optional(z.string()), scopes: z.array(z.string()), deviceToken: z.optional(z.string()) }),
  ),
  pluginSurfaceUrls: z.optional(z.record(z.string(), z.string())),
  policy: z.object({
    maxPayload: z.number().check(z.positive()),
    tickIntervalMs: z.number().check(z.positive(), z.lte(2 ** 30)),
  }),
});
export type Hello = z.infer<typeof helloSchema>;

export interface OperatorRequest {
  scopes: string[];
  caps?: string[];
  displayName?: string;
}

/** What the app says of itself as an operator. Without a device's signature the Gateway empties these scopes. */
export function operatorParams({ scopes, caps, displayName = hostname() }: OperatorRequest): ConnectParams {
  const id = PLATFORM.platform === "macos" ? "openclaw-macos" : "openclaw-linux";
  return { role: "operator", client: { id, mode: "ui", version: VERSION, displayName, ...PLATFORM }, scopes, caps };
}

/** The Gateway refuses a whole `connect` for one name that it does not know. These are those that the oldest knows. */
export function forOldestGateway({
  role,
  client,
  scopes,
  caps,
  commands,
  permissions,
  pathEnv,
}: ConnectParams): ConnectParams {
  const id = client.id === "openclaw-linux" ? "gateway-client" : client.id;
  return { role, client: { ...client, id }, scopes, caps, commands, permissions, pathEnv };
}
