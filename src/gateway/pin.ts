import type { X509Certificate } from "node:crypto";
import type { PeerCertificate } from "node:tls";
import { Failure } from "../base/failure.ts";
import type { ForwardProxy } from "./dial/proxy.ts";
import { redactUrl } from "./url.ts";

/** The SHA-256 of a certificate as 64 lower-case hex digits, from any of the ways in which tools print it. */
export function normalizeFingerprint(text: string): string {
  const digits = text
    .toLowerCase()
    .replace(/^\s*sha-?256(\s+fingerprint)?\s*[:=]?/, "")
    .replace(/[\s:]/g, "");
  if (/^[0-9a-f]{64}$/.test(digits)) return digits;
  throw new Failure("invalid_fingerprint", "A TLS fingerprint is the certificate's SHA-256: 64 hex digits.");
}

/**
 * WebSocket options that accept the pinned certificate alone. With verification off Bun never calls
 * `checkServerIdentity`, so the certificate is fetched first and then made the only trusted root.
 */
export async function pinnedTlsOptions(
  url: URL,
  fingerprint: string,
  signal: AbortSignal,
  proxy?: ForwardProxy,
): Promise<Bun.TLSOptions> {
  const pin = normalizeFingerprint(fingerprint);
  const mismatch = ({ fingerprint256 }: { fingerprint256: string }): Failure | undefined => {
    const found = normalizeFingerprint(fingerprint256);
    if (found === pin) return undefined;
    return new Failure(
      "tls_pin_mismatch",
      `${redactUrl(url.href)} has the certificate ${found}, not the pinned ${pin}, so nothing was sent. If you replaced the certificate, update the pin.`,
    );
  };
  const certificate = await fetchCertificate(url, proxy, signal);
  const failure = mismatch(certificate);
  if (failure) throw failure;
  const options = {
    ca: certificate.toString(),
    rejectUnauthorized: true,
    allowPartialTrustChain: true,
    checkServerIdentity: (_host: string, peer: PeerCertificate) => mismatch(peer),
  };
  return options;
}

/** A TLS handshake and nothing more. */
async function fetchCertificate(
  url: URL,
  proxy: ForwardProxy | undefined,
  signal: AbortSignal,
): Promise<X509Certificate> {
  const { openTls } = await import("./dial/stream.ts");
  signal.throwIfAborted();
  const socket = await openTls(url, { rejectUnauthorized: false }, proxy, signal);
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  if (certificate) return certificate;
  throw new Error("it showed no certificate");
}
