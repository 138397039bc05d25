import * as z from "zod/mini";
import { Failure, messageOf } from "../../base/failure.ts";
import { checkJson } from "../../base/schema.ts";
import { type Answer, ask, type Question } from "../dial/http.ts";
import type { Endpoint } from "../socket.ts";
import { Cloudflared, type CloudflaredOptions } from "./cloudflared.ts";
import { type AccessSession, parseMetadata, parseSession, refusedToken } from "./token.ts";

const identitySchema = z.object({ user_uuid: z.string() });

/** Signs in to Cloudflare Access through the browser. Undefined if Access does not guard this wss endpoint. */
export async function signIn(
  endpoint: Endpoint,
  options: CloudflaredOptions,
  signal: AbortSignal,
): Promise<AccessSession | undefined> {
  const app = new URL(endpoint.url.replace(/^wss:/, "https:"));
  const cloudflared = new Cloudflared({ ...options, proxy: endpoint.proxy }, signal);
  const agent = { "User-Agent": await cloudflared.userAgent() };

  const probe = await askAccess(
    endpoint,
    { method: "HEAD", url: app, headers: { ...agent, "Cf-Access-Metadata-Request": "true" } },
    signal,
  );
  const metadata = probe.headers.get("Cf-Access-Metadata");
  if (metadata === null) return undefined;
  const application = parseMetadata(metadata, app.hostname);
  const session = parseSession(await cloudflared.login(app), application);

  const headers = { ...agent, Cookie: `CF_Authorization=${session.token}` };
  const url = new URL("/cdn-cgi/access/get-identity", app);
  const { status, body } = await askAccess(endpoint, { method: "GET", url, headers }, signal);
  if (status !== 200) throw refusedToken(`Access answered it with status ${status}`);
  const identity = checkJson(identitySchema, body);
  if (!identity.ok || identity.value.user_uuid !== session.subject) throw refusedToken("Access names another user");
  return session;
}

async function askAccess(endpoint: Endpoint, question: Question, signal: AbortSignal): Promise<Answer> {
  return ask(endpoint, question, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    throw new Failure("operation_failed", messageOf(error));
  });
}
