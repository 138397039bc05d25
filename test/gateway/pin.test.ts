import { expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect as connectTcp, createServer } from "node:net";
import { join } from "node:path";
import { connectGateway } from "../../src/gateway/connection.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { nodeParams, standIn } from "./support.ts";

function certificate(issuer) {
  const cwd = scratchDir();
  const request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key -out cert -subj".split(" ");
  const signing = issuer ? ["/CN=leaf", "-CA", join(issuer.cwd, "cert"), "-CAkey", join(issuer.cwd, "key")] : ["/CN=x"];
  expect(Bun.spawnSync([...request, ...signing], { cwd }).exitCode).toBe(0);
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name), "utf8"));
  return { cwd, tls: { key, cert }, pin: new X509Certificate(cert).fingerprint256 };
}

const attempt = (url, tlsFingerprint) =>
  connectGateway({
    endpoint: { url, tlsFingerprint, headers: { "CF-Access-Token": "jwt" } },
    params: nodeParams(),
    auth: { token: "secret" },
  }).then(
    (connection) => connection.close() ?? "connected",
    (error) => error.code,
  );

describeWith(["openssl"], "pinning", () => {
  test("a pinned certificate is enough, also one from an unknown authority", async () => {
    const root = certificate();
    for (const { tls, pin } of [root, certificate(root)]) {
      using server = standIn({ tls });
      expect(await attempt(server.url, pin)).toBe("connected");
    }
  });

  test("a server with another certificate sees no request", async () => {
    using server = standIn({ tls: certificate().tls });
    expect(await attempt(server.url, certificate().pin)).toBe("tls_pin_mismatch");
    expect(await attempt(server.url, undefined)).toBe("gateway_unreachable");
    expect(server.upgrades).toEqual([]);
  });

  test("nor does one whose certificate changes after the first look, to one that the pinned one issued", async () => {
    const pinned = certificate();
    using first = standIn({ tls: pinned.tls });
    using second = standIn({ tls: certificate(pinned).tls });
    const ports = [first.port, second.port];
    const relay = createServer((client) => {
      const upstream = connectTcp(ports.shift(), "127.0.0.1").on("error", () => {});
      client
        .on("error", () => {})
        .pipe(upstream)
        .pipe(client);
    });
    await new Promise((resolve) => relay.listen(0, "127.0.0.1", resolve));
    const outcome = await attempt(`wss://127.0.0.1:${relay.address().port}`, pinned.pin);
    relay.close();
    expect({ outcome, ports, seen: second.upgrades }).toEqual({ outcome: "gateway_unreachable", ports: [], seen: [] });
  });
});

test("a pin is never ignored", async () => {
  using server = standIn();
  expect(await attempt(server.url, "a".repeat(64))).toBe("invalid_gateway_url");
  expect(await attempt(server.url.replace("ws:", "wss:"), "")).toBe("invalid_fingerprint");
  expect(server.upgrades).toEqual([]);
});
