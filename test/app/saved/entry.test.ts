import { expect, test } from "bun:test";
import { canonicalUrl, idOf, parseAddition } from "../../../src/app/saved/entry.ts";
import { parseMetadata, parseSession } from "../../../src/gateway/access/token.ts";
import { jwt, nowSeconds } from "../../support/access.ts";

test("addresses and ids are upstream's", () => {
  const spellings = {
    " Gateway.Example.com\n": "wss://gateway.example.com:443/",
    "HTTPS://gateway.example.com:443": "wss://gateway.example.com:443/",
    "gateway.example.com:8443/Op%2fa/": "wss://gateway.example.com:8443/Op%2fa/",
    "httpd.example.com": "wss://httpd.example.com:443/",
    "http://studio.local": "ws://studio.local:18789/",
    "http://studio.local:80": "ws://studio.local:80/",
    "ws://[::1]": "ws://[::1]:18789/",
    "ws://[::1]:80/a:1": "ws://[::1]:80/a:1",
  };
  for (const [typed, canonical] of Object.entries(spellings)) expect(canonicalUrl(typed)).toBe(canonical);
  expect(idOf("wss://gateway.example.com:443/")).toBe("manual-efd8cde18d52361df9cb92e734140cbd");
  expect(idOf("wss://gateway.example.com:443/operator/")).toBe("manual-1d0890cd544ee5f5364f13fc147929c3");
});

test("a bad addition is refused without being quoted", () => {
  const urls = [
    "ws://example.com",
    "ftp://a",
    "wss://u:hidden@a",
    "a/?hidden",
    "a#hidden",
    "a:0",
    "a:65536",
    "a\nb",
    " ",
  ];
  const faults = [
    ...urls.map((url) => ({ url })),
    ...[{ name: " " }, { name: "a\x1bb" }, { name: "n".repeat(129) }, { token: " " }, { token: "hidden\nmore" }],
    ...[{ password: "hidden\0" }, { tlsFingerprint: "abc" }, { url: "ws://localhost", tlsFingerprint: "a".repeat(64) }],
  ];
  const good = { operation: "gateway.add", name: " A ", url: "a.example", token: "hidden\r\n" };
  expect(parseAddition(good)).toMatchObject({ name: "A", token: "hidden" });
  for (const fault of faults) expect(() => parseAddition({ ...good, ...fault })).toThrow(/^(?!.*hidden)/s);
});

test("each claim of the metadata and of the token is checked", () => {
  const now = nowSeconds();
  const metadata = { type: "match", hostname: "A.example", aud: "x", iat: now, auth_domain: "t.cloudflareaccess.com" };
  const application = parseMetadata(jwt(metadata), "a.example");
  const domains = ["t.cloudflareaccess.com.example", "example/.cloudflareaccess.com", "cloudflareaccess.com"];
  for (const fault of [
    ...[{ type: "app" }, { hostname: "b.example" }, { aud: "" }, { iat: now - 90_000 }, { iat: now + 900 }],
    ...domains.map((auth_domain) => ({ auth_domain })),
  ])
    expect(() => parseMetadata(jwt({ ...metadata, ...fault }), "a.example")).toThrow("is refused");

  const claims = { type: "app", iss: "https://t.cloudflareaccess.com", aud: "x", sub: "me", exp: now + 900 };
  expect(parseSession(jwt(claims), application)).toMatchObject({ subject: "me", expiresAtMs: claims.exp * 1000 });
  const faults = [
    ...[{ type: "org" }, { iss: "https://u.cloudflareaccess.com" }, { aud: ["y"] }, { aud: "xx" }, { sub: "" }],
    ...[{ exp: now }, { exp: 1e300 }, { nbf: now + 900 }, { padding: "p".repeat(32_768) }],
  ];
  for (const token of [
    ...faults.map((fault) => jwt({ ...claims, ...fault })),
    jwt(claims, "none"),
    `${jwt(claims)}\nx`,
  ])
    expect(() => parseSession(token, application)).toThrow("is refused");
});
