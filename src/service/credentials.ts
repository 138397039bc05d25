import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { checkJson } from "../base/schema.ts";
import { readText, writePrivateFile } from "../state/files/text.ts";
import type { Environment, Profile } from "../state/profile.ts";

const text = z.optional(z.string());
/** For what stands between the node host and its Gateway. A proxy's address may hold a password. */
const routeShape = { CF_ACCESS_CLIENT_ID: text, CF_ACCESS_CLIENT_SECRET: text, OPENCLAW_PROXY_URL: text };
const credentialsSchema = z.strictObject({ token: text, password: text, setupCode: text, ...routeShape });

export type Credentials = z.infer<typeof credentialsSchema>;

/** A profile has one node service, so this ignores the state overrides: uninstalling finds it without them. */
function credentialsPath({ profileDir }: Profile): string {
  return join(profileDir, "host/node-service.json");
}

/** Replaces all that was stored, so that no secret follows a change of host. */
export function storeCredentials(profile: Profile, credentials: Credentials): void {
  if (Object.values(credentials).some(Boolean)) writePrivateFile(credentialsPath(profile), JSON.stringify(credentials));
  else rmSync(credentialsPath(profile), { force: true });
}

export function storedCredentials(profile: Profile): Credentials {
  const path = credentialsPath(profile);
  const stored = checkJson(credentialsSchema, readText(path) ?? "{}");
  if (stored.ok) return stored.value;
  throw new Failure("invalid_file", `${path} is damaged. Install the node service again.`);
}

export function routeCredentialsIn(source: Environment): Credentials {
  return Object.fromEntries(Object.keys(routeShape).flatMap((name) => (source[name] ? [[name, source[name]]] : [])));
}

/** For choosing the node's target only: commands never get this environment. */
export function withCredentials(env: Environment, credentials: Credentials): Environment {
  const { token, password } = credentials;
  const secret = token || password ? { OPENCLAW_GATEWAY_TOKEN: token, OPENCLAW_GATEWAY_PASSWORD: password } : {};
  return { ...env, ...routeCredentialsIn(credentials), ...secret };
}
