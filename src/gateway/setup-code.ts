import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import { normalizeFingerprint } from "./pin.ts";
import { parseGatewayUrl } from "./url.ts";

const setupCodeSchema = z.object({
  url: z.string(),
  /** Every address to try, in order. */
  urls: z.optional(z.array(z.string()).check(z.minLength(1), z.maxLength(8))),
  bootstrapToken: z.string().check(z.minLength(1)),
  expiresAtMs: z.optional(z.number()),
  tlsFingerprint: z.optional(z.string()),
});
export type SetupCode = z.infer<typeof setupCodeSchema>;

/**
 * Reads a setup code or an `oc-pair://` link. Expiry is left to the Gateway: an old code
 * still names the endpoint for which a restarted host holds a device token.
 */
export function decodeSetupCode(text: string): SetupCode {
  const encoded = text.replace(/\s/g, "").replace(/^oc-pair:\/\//i, "");
  const code = checkJson(setupCodeSchema, Buffer.from(encoded, "base64url").toString());
  if (!code.ok) {
    throw new Failure("invalid_setup_code", `That is not a setup code (${code.problem}). Copy all of it again.`);
  }
  const { url, urls = [], tlsFingerprint } = code.value;
  for (const address of [url, ...urls]) parseGatewayUrl(address, true);
  if (tlsFingerprint === undefined) return code.value;
  return { ...code.value, tlsFingerprint: normalizeFingerprint(tlsFingerprint) };
}
