import { type IncomingMessage, request } from "node:http";
import type { ConnectionOptions } from "node:tls";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { pinnedTlsOptions } from "../pin.ts";
import type { Endpoint } from "../socket.ts";
import { unreachable } from "./advice.ts";
import type { ForwardProxy } from "./proxy.ts";
import { openTls, openTunnel } from "./stream.ts";

const TIMEOUT_MS = 30_000;
const MAX_BODY_BYTES = 1024 * 1024;

export interface Question {
  method: "HEAD" | "GET";
  /** On the endpoint's host. */
  url: URL;
  headers: Record<string, string>;
}

export type Answer = Pick<Response, "status" | "headers"> & { body: string };

/** One HTTP request to a Gateway's host, with its pin and proxy. It follows no redirect, so secrets go there alone. */
export async function ask(endpoint: Endpoint, question: Question, caller: AbortSignal): Promise<Answer> {
  const signal = AbortSignal.any([caller, AbortSignal.timeout(TIMEOUT_MS)]);
  const { tlsFingerprint: pin, proxy } = endpoint;
  const { method, url, headers } = question;
  try {
    const tls = pin ? await pinnedTlsOptions(new URL(endpoint.url), pin, signal, proxy) : { rejectUnauthorized: true };
    if (proxy) return await askThrough(proxy, question, tls as ConnectionOptions, signal);
    const response = await fetch(url, { method, headers, tls, signal, redirect: "manual", keepalive: false });
    return { status: response.status, headers: response.headers, body: await boundedText(response.body ?? []) };
  } catch (error) {
    caller.throwIfAborted();
    if (error instanceof Failure) throw error;
    // The runtime's own messages may quote the address or a header.
    const known = /^Proxy connection failed/.test(messageOf(error)) ? messageOf(error) : codeOf(error);
    const cause = signal.aborted ? "no answer in time" : (known ?? "the request failed");
    throw unreachable(endpoint, cause.replace(/.*CERT.*/, "TLS: $&"));
  }
}

/** `fetch` would hold an https proxy to the Gateway's pin. */
async function askThrough(
  proxy: ForwardProxy,
  { method, url, headers }: Question,
  tls: ConnectionOptions,
  signal: AbortSignal,
): Promise<Answer> {
  const socket = await (url.protocol === "https:" ? openTls(url, tls, proxy, signal) : openTunnel(url, proxy, signal));
  try {
    const options = { method, path: url.pathname, headers: { ...headers, Host: url.host }, signal };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ ...options, createConnection: () => socket }, resolve)
        .on("error", reject)
        .end();
    });
    const received = new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
    return { status: response.statusCode ?? 0, headers: received, body: await boundedText(response) };
  } finally {
    socket.destroy();
  }
}

async function boundedText(body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body) {
    length += chunk.length;
    if (length > MAX_BODY_BYTES) throw new Failure("too_large", "The server's answer is too large. Check the address.");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
