// What to tell the owner when a Gateway cannot be reached.
import { Failure } from "../../base/failure.ts";
import { redactUrl } from "../url.ts";
import type { ForwardProxy } from "./proxy.ts";

/** Something on the way to the Gateway wants other credentials, so trying again at once is of no use. */
export class TurnedAway extends Failure {}

const SIGN_IN =
  "A proxy in front of it asks for a sign-in. Give its headers in gateway.remote.edgeAuth; for Cloudflare Access, set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET.";
const FORBIDDEN =
  "Behind a reverse proxy or a tunnel service, the Gateway needs that proxy's address in its gateway.trustedProxies. If the proxy itself refuses, check gateway.remote.edgeAuth, or CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET.";

interface Way {
  url: string;
  tlsFingerprint?: string;
  proxy?: ForwardProxy;
}

/** `cause` is in the runtime's words, which are all that it tells of a status. */
export function unreachable({ url, tlsFingerprint, proxy }: Way, cause: string): Failure {
  const through = proxy ? ` through the proxy ${proxy.origin}` : "";
  const say = (why: string, advice: string): string =>
    `Cannot reach the Gateway at ${redactUrl(url)}${through} (${why}). ${advice}`;
  const status = /status code: (30\d|401|403)/.exec(cause)?.[1];
  if (status)
    return new TurnedAway("gateway_unreachable", say(`HTTP ${status}`, status === "403" ? FORBIDDEN : SIGN_IN));
  const refusal = /^Proxy [^:]*: (40[137])/.exec(cause)?.[1];
  if (refusal) {
    const advice =
      refusal === "403" ? "The proxy must allow this host and port." : "Check the proxy's user and password.";
    return new TurnedAway("gateway_unreachable", say(`HTTP ${refusal} from the proxy`, advice));
  }
  const onCertificates = [
    tlsFingerprint === undefined && "If its certificate is self-signed, pin its fingerprint.",
    proxy?.origin.startsWith("https:") && "A private authority of the proxy's goes in proxy.tls.caFile.",
  ].filter((line) => line && /tls|certificate/i.test(cause));
  const check = `Check that ${proxy ? "both are running, and their addresses" : "it is running, and the address"}.`;
  return new Failure("gateway_unreachable", say(cause, onCertificates.join(" ") || check));
}
