import * as z from "zod/mini";
import type { Environment, Profile } from "./profile.ts";

const port = z.int().check(z.gte(1), z.lte(65535));
/** A text, or a reference to a secret that is kept elsewhere. */
const secret = z.optional(z.unknown());

/** The part of openclaw.json that says where the Gateway is. */
export const gatewayConfigSchema = z.object({
  gateway: z.prefault(
    z.object({
      port: z.optional(port),
      tls: z.optional(z.object({ enabled: z.optional(z.boolean()) })),
      auth: z.optional(z.object({ token: secret, password: secret })),
      remote: z.optional(
        z.object({
          url: z.optional(z.string()),
          token: secret,
          password: secret,
          tlsFingerprint: z.optional(z.string()),
        }),
      ),
    }),
    {},
  ),
});

export type GatewayConfig = z.infer<typeof gatewayConfigSchema>["gateway"];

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
