// From what the owner pastes to a setup code with one address.
import { Failure } from "../../base/failure.ts";
import { Channel } from "../channel.ts";
import { revealHeaders } from "../connection.ts";
import { type GatewayResolver, isSameAddress } from "../resolver.ts";
import { decodeSetupCode, type SetupCode } from "../setup-code.ts";
import { type Endpoint, prepareSocket } from "../socket.ts";
import { addressOf, formatGatewayUrl, isLoopbackHost } from "../url.ts";
import { unreachable } from "./advice.ts";
import { ask } from "./http.ts";

const PROBE_TIMEOUT_MS = 5000;

/**
 * Takes a setup code or a join URL, which it uses up. Returns a code that names one address: the first at which a
 * Gateway answers. `known` goes ahead of the others, since a device token may be stored for it.
 */
export async function settleSetupCode(
  text: string,
  resolver: GatewayResolver,
  signal: AbortSignal,
  known = resolver.config.remote?.url,
): Promise<string> {
  const given = /^\s*https?:\/\//i.test(text) ? await redeem(text.trim(), resolver, signal) : text;
  const { urls, ...code } = decodeSetupCode(given);
  if (!urls) return given;
  const isKnown = (url: string): number => Number(isSameAddress(formatGatewayUrl(addressOf(new URL(url))), known));
  // The pin is that of the code's main address.
  const candidates = urls
    .toSorted((a, b) => isKnown(b) - isKnown(a))
    .map((url) => ({ ...code, url, tlsFingerprint: url === code.url ? code.tlsFingerprint : undefined }));
  const chosen = candidates.length > 1 ? await firstToAnswer(candidates, resolver, signal) : undefined;
  return Buffer.from(JSON.stringify(chosen ?? candidates[0])).toString("base64url");
}

async function redeem(text: string, resolver: GatewayResolver, signal: AbortSignal): Promise<string> {
  const refuse = (problem: string): Failure => new Failure("invalid_setup_code", problem);
  const url = URL.parse(text);
  if (!url || url.username || url.password || url.search || url.hash || !/\/j\/[\w-]{22}$/.test(url.pathname))
    throw refuse("A join URL looks like https://host/j/CODE, with nothing after the code. Copy all of it again.");
  if (url.protocol === "http:" && !isLoopbackHost(url.hostname))
    throw refuse("A join URL must be https://, except on this computer.");
  // The path is the secret, so no message may show it.
  const { endpoint } = resolver.forNode(new URL(url.origin.replace(/^http/, "ws")), undefined, {});
  const headers = await revealHeaders(endpoint);
  const answer = await ask(endpoint, { method: "GET", url, headers }, signal);
  if (answer.status === 200) return Buffer.from(answer.body).toString("base64url");
  if (answer.status !== 404) throw unreachable(endpoint, `status code: ${answer.status}`);
  throw refuse('That join URL is used or has expired. Get a new one with "openclaw devices join-code".');
}

/** All are asked at once, so that a silent address delays no longer than one. */
async function firstToAnswer(
  candidates: SetupCode[],
  resolver: GatewayResolver,
  caller: AbortSignal,
): Promise<SetupCode | undefined> {
  const done = new AbortController();
  const signal = AbortSignal.any([caller, done.signal, AbortSignal.timeout(PROBE_TIMEOUT_MS)]);
  const probes = candidates.map(({ url, tlsFingerprint }) =>
    Promise.try(() => challenged(resolver.forNode(new URL(url), tlsFingerprint, {}).endpoint, signal)).catch(
      () => false,
    ),
  );
  try {
    for (const [index, probe] of probes.entries()) if (await probe) return candidates[index];
    caller.throwIfAborted();
    return undefined;
  } finally {
    done.abort();
  }
}

/** Whether a Gateway greets us there. It is shown no token. */
async function challenged(endpoint: Endpoint, signal: AbortSignal): Promise<boolean> {
  const dial = await prepareSocket(endpoint, signal);
  const channel = new Channel(dial(await revealHeaders(endpoint)), endpoint, (text) => text);
  const leave = (): void => channel.fail(signal.reason);
  signal.addEventListener("abort", leave);
  if (signal.aborted) leave();
  return new Promise((resolve) => {
    channel.onEvent((event) => resolve(event === "connect.challenge"));
    void channel.closed.then(() => resolve(false));
  });
}
