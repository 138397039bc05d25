import { expect, test } from "bun:test";
import { normalizeFingerprint } from "../../src/gateway/pin.ts";
import { decodeSetupCode } from "../../src/gateway/setup-code.ts";
import { addressOf, formatGatewayUrl, parseGatewayUrl, redactUrl } from "../../src/gateway/url.ts";

const PRIVATE = `localhost LOCALHOST. 127.9.9.9 [::1] [::ffff:127.0.0.1] 0.0.0.0 [::] mac.local a.b.ts.net 10.1.2.3
  172.31.0.1 192.168.1.1 169.254.1.1 100.127.0.1 [fd00::1] [fe80::1]`;
const PUBLIC = `mac example.com local localhost.example.com 127.0.0.1.example.com fd.example.com ts.net 172.32.0.1
  100.128.0.1 192.0.2.1 [2001:db8::1] [::ffff:192.0.2.1] [fc::1]`;

test.each(PRIVATE.split(/\s+/))("ws:// is allowed to %s", (host) => {
  expect(parseGatewayUrl(`ws://${host}:1`).port).toBe("1");
});

test.each(PUBLIC.split(/\s+/))("%s needs wss://, or the user's word", (host) => {
  expect(() => parseGatewayUrl(`ws://${host}:1`)).toThrow("unencrypted");
  expect(parseGatewayUrl(`wss://${host}:1`).port).toBe("1");
  expect(parseGatewayUrl(`ws://${host}:1`, true).port).toBe("1");
});

test.each(["", "localhost:1", "http://localhost", "wss://me:pw@localhost", "ws://localhost/#x"])(
  "%p is refused",
  (url) => {
    expect(() => parseGatewayUrl(url)).toThrow("looks like");
  },
);

test("an address and its URL convert both ways", () => {
  const url = formatGatewayUrl({ host: "::1", port: 443, tls: true, contextPath: "gw" });
  expect(url).toBe("wss://[::1]:443/gw");
  expect(addressOf(new URL(url))).toEqual({ host: "::1", port: 443, tls: true, contextPath: "/gw" });
  expect(() => formatGatewayUrl({ host: "ws://mac.local", port: 1, tls: false })).toThrow("bare name");
});

test("redaction keeps only scheme, host and path", () => {
  expect(redactUrl("wss://me:pw@example.com:8443/gw?token=t#f")).toBe("wss://example.com:8443/gw");
  expect(redactUrl("me:pw@example.com")).toBe("(invalid address)");
});

test("fingerprints are read as tools print them", () => {
  const pairs = Array(32).fill("AB").join(":");
  for (const text of [pairs, ` SHA256:${"ab".repeat(32)}\r\n`, `sha256 Fingerprint=${pairs}`])
    expect(normalizeFingerprint(text)).toBe("ab".repeat(32));
  expect(() => normalizeFingerprint("ab".repeat(20))).toThrow("64 hex digits");
});

test("a setup code survives wrapping and expiry, but not being cut", () => {
  const fields = { url: "wss://example.com", bootstrapToken: "b", expiresAtMs: 1, tlsFingerprint: "a".repeat(64) };
  const code = Buffer.from(JSON.stringify(fields)).toString("base64url");
  expect(decodeSetupCode(` OC-PAIR://${code.slice(0, 40)}\r\n${code.slice(40)}`)).toEqual(fields);
  expect(() => decodeSetupCode(code.slice(0, -5))).toThrow("not a setup code");
});
