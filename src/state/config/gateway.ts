import * as z from "zod/mini";
import type { Environment, Profile } from "../profile.ts";

const port = z.int().check(z.gte(1), z.lte(65535));
/** A text, or a reference to a secret that is kept elsewhere. */
const secret = z.optional(z.unknown());

const text = z.optional(z.string().check(z.trim()));

/** What only an `exec` provider has is checked when it runs. */
const providerSchema = z.looseObject({ path: text, mode: text, allowlist: z.optional(z.array(z.string())) });

/** The part of openclaw.json that says where the Gateway is. */
export const gatewayConfigSchema = z.object({
  gateway: z.prefault(
    z.object({
      mode: z.optional(z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(["local", "remote"]))),
      port: z.optional(port),
      bind: text,
      tls: z.optional(z.object({ enabled: z.optional(z.boolean()), certPath: text })),
      auth: z.optional(z.object({ mode: text, token: secret, password: secret })),
      remote: z.optional(
        z.object({
          url: text,
          transport: text,
          remotePort: z.optional(port),
          token: secret,
          password: secret,
          edgeAuth: z.optional(z.record(z.string(), z.unknown())),
          tlsFingerprint: text,
          sshTarget: text,
          sshIdentity: text,
          sshHostKeyPolicy: text,
        }),
      ),
    }),
    {},
  ),
  proxy: z.optional(
    z.object({
      enabled: z.optional(z.boolean()),
      proxyUrl: text,
      loopbackMode: z.optional(z.enum(["gateway-only", "proxy", "block"])),
      tls: z.optional(z.object({ caFile: text })),
    }),
  ),
  secrets: z.optional(z.object({ providers: z.optional(z.record(z.string(), providerSchema)) })),
});

export type ConnectionConfig = z.infer<typeof gatewayConfigSchema>;
export type GatewayConfig = ConnectionConfig["gateway"];
export type ProxyConfig = NonNullable<ConnectionConfig["proxy"]>;
export type SecretProviders = Record<string, z.infer<typeof providerSchema>>;

export function gatewayMode({ mode, remote }: GatewayConfig): "unconfigured" | "local" | "remote" {
  return mode ?? (remote?.url ? "remote" : "unconfigured");
}

export function parsePort(text: string | undefined): number | undefined {
  return /^\s*\d+\s*$/.test(text ?? "") ? port.safeParse(Number(text)).data : undefined;
}

/** Each profile has a port of its own, so that their Gateways can run side by side. */
function profilePort(name: string): number {
  if (name === "default") return 18789;
  if (name === "dev") return 19001;
  const fnv1a = Buffer.from(name).reduce((hash, byte) => Math.imul(hash ^ byte, 16777619) >>> 0, 2166136261);
  return 20000 + (fnv1a % 40000);
}

export function localGatewayPort(config: GatewayConfig, profile: Profile, env: Environment): number {
  return parsePort(env.OPENCLAW_GATEWAY_PORT) ?? config.port ?? profilePort(profile.name);
}
