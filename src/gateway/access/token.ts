// The two JWTs of Cloudflare Access. Their signatures are for cloudflared and Cloudflare's edge to verify;
// the checks here keep a token from being filed under the wrong Gateway or person.
import * as z from "zod/mini";
import { Failure } from "../../base/failure.ts";
import { type Checked, checkJson } from "../../base/schema.ts";

const MAX_JWT_BYTES = 32_768;
const MAX_METADATA_AGE_MS = 24 * 60 * 60_000;
const MAX_CLOCK_LEAD_MS = 5 * 60_000;
/** The end of the year 9999, in seconds. */
const LATEST_EXPIRY = 253_402_300_799;

const identifier = z.string().check(z.refine((text) => text !== "" && Buffer.byteLength(text) <= 512));
const headerSchema = z.object({ alg: z.literal("RS256") });
const metadataSchema = z.object({
  type: z.literal("match"),
  hostname: z.string(),
  aud: identifier,
  iat: z.number(),
  auth_domain: z.string().check(z.regex(/^([a-z0-9-]+\.)+cloudflareaccess\.com$/i)),
});
const sessionSchema = z.object({
  type: z.literal("app"),
  iss: z.string(),
  aud: z.union([z.string(), z.array(z.string()).check(z.maxLength(16))]),
  sub: identifier,
  exp: z.number().check(z.lte(LATEST_EXPIRY)),
  nbf: z.optional(z.number()),
});

export interface AccessApplication {
  issuer: string;
  audience: string;
}

export interface AccessSession {
  token: string;
  subject: string;
  expiresAtMs: number;
}

export function parseMetadata(jwt: string, hostname: string, now = Date.now()): AccessApplication {
  const refuse = (problem: string): Failure =>
    new Failure("operation_failed", `The Access metadata of ${hostname} is refused (${problem}). Check the address.`);
  const claims = decode(metadataSchema, jwt);
  if (!claims.ok) throw refuse(claims.problem);
  const { aud, iat, auth_domain } = claims.value;
  if (claims.value.hostname.toLowerCase() !== hostname) throw refuse("it is for another host");
  const ageMs = now - iat * 1000;
  if (ageMs > MAX_METADATA_AGE_MS || ageMs < -MAX_CLOCK_LEAD_MS) throw refuse("its date is far from this clock's");
  return { issuer: `https://${auth_domain.toLowerCase()}`, audience: aud };
}

export function parseSession(token: string, { issuer, audience }: AccessApplication, now = Date.now()): AccessSession {
  const claims = decode(sessionSchema, token);
  if (!claims.ok) throw refusedToken(claims.problem);
  const { iss, aud, sub, exp, nbf = 0 } = claims.value;
  if (iss !== issuer) throw refusedToken("it is from another issuer");
  if (![aud].flat().includes(audience)) throw refusedToken("it is for another application");
  if (exp * 1000 <= now) throw refusedToken("it has expired by this clock");
  if (nbf * 1000 > now) throw refusedToken("it is not valid yet by this clock");
  return { token, subject: sub, expiresAtMs: Math.floor(exp * 1000) };
}

export function refusedToken(problem: string): Failure {
  return new Failure("sign_in_failed", `The token from cloudflared is refused (${problem}). Sign in again.`);
}

function decode<T>(schema: z.ZodMiniType<T>, jwt: string): Checked<T> {
  if (jwt.length > MAX_JWT_BYTES || !/^[\w-]+\.[\w-]+\.[\w-]+$/.test(jwt)) return { ok: false, problem: "not a JWT" };
  const [header = "", claims = ""] = jwt.split(".").map((part) => Buffer.from(part, "base64url").toString());
  const algorithm = checkJson(headerSchema, header);
  return algorithm.ok ? checkJson(schema, claims) : algorithm;
}
