import * as z from "zod/mini";
import { codeOf, Failure } from "../../base/failure.ts";
import { checkJson } from "../../base/schema.ts";
import { pinnedTlsOptions } from "../pin.ts";
import { type Endpoint, unreachable } from "../socket.ts";
import { Cloudflared, type CloudflaredOptions } from "./cloudflared.ts";
import { type AccessSession, parseMetadata, parseSession, refusedToken } from "./token.ts";

const REQUEST_TIMEOUT_MS = 30_000;
const MAX_BODY_BYTES = 1024 * 1024;

const identitySchema = z.object({ user_uuid: z.string() });

/** Signs in to Cloudflare Access through the browser. Undefined if Access does not guard this wss endpoint. */
export async function signIn(
  endpoint: Endpoint,
  options: CloudflaredOptions,
  signal: AbortSignal,
): Promise<AccessSession | undefined> {
  const app = new URL(endpoint.url.replace(/^wss:/, "https:"));
  const cloudflared = new Cloudflared(options, signal);
  const agent = { "User-Agent": await cloudflared.userAgent() };

  const probe = await ask(endpoint, "HEAD", app, { ...agent, "Cf-Access-Metadata-Request": "true" }, signal);
  const metadata = probe.headers.get("Cf-Access-Metadata");
  if (metadata === null) return undefined;
  const application = parseMetadata(metadata, app.hostname);
  const session = parseSession(await cloudflared.login(app), application);

  const headers = { ...agent, Cookie: `CF_Authorization=${session.token}` };
  const { status, body } = await ask(endpoint, "GET", new URL("/cdn-cgi/access/get-identity", app), headers, signal);
  if (status !== 200) throw refusedToken(`Access answered it with status ${status}`);
  const identity = checkJson(identitySchema, body);
  if (!identity.ok || identity.value.user_uuid !== session.subject) throw refusedToken("Access names another user");
  return session;
}

/** Follows no redirect, so the token goes to this origin alone. */
async function ask(
  endpoint: Endpoint,
  method: "HEAD" | "GET",
  url: URL,
  headers: Record<string, string>,
  caller: AbortSignal,
): Promise<Pick<Response, "status" | "headers"> & { body: string }> {
  const signal = AbortSignal.any([caller, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]);
  const { tlsFingerprint: pin } = endpoint;
  try {
    const tls = pin ? await pinnedTlsOptions(new URL(endpoint.url), pin, signal) : { rejectUnauthorized: true };
    const response = await fetch(url, { method, headers, tls, signal, redirect: "manual", keepalive: false });
    return { status: response.status, headers: response.headers, body: await boundedText(response) };
  } catch (error) {
    caller.throwIfAborted();
    if (error instanceof Failure) throw new Failure("operation_failed", error.message);
    const cause = signal.aborted ? "no answer in time" : (codeOf(error) ?? "the request failed");
    throw new Failure("operation_failed", unreachable(endpoint, cause.replace(/.*CERT.*/, "TLS: $&")).message);
  }
}

async function boundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES)
      throw new Failure("too_large", "The answer from Access is too large. Check the address.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
