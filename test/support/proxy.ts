import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { createServer } from "node:tls";
import type { Program } from "./harness/debian-packages.ts";
import { Running } from "./harness/product.ts";
import { freePort } from "./harness/upstream/environment.ts";
import { scratchDir } from "./scratch.ts";

/** For `describeWith`. */
export const PROXY_PROGRAMS: Program[] = ["tinyproxy", "openssl"];

/** A real forward proxy on loopback that asks for a password. Hold it with `await using`. */
export async function startProxy() {
  const [port, password, path] = [freePort(), crypto.randomUUID(), join(scratchDir(), "tinyproxy.conf")];
  writeFileSync(path, `Listen 127.0.0.1\nPort ${port}\nBasicAuth owner ${password}\nLogLevel Info\n`);
  const server = new Running([Bun.which("tinyproxy") ?? "tinyproxy", "-d", "-c", path], {});
  await server.waitForOutput(/Accepting connections/);
  return {
    port,
    password,
    url: `http://owner:${password}@127.0.0.1:${port}`,
    /** How often it was asked for a connection to this port. */
    tunnelsTo: (target: number) => server.output().split(`CONNECT 127.0.0.1:${target} `).length - 1,
    [Symbol.asyncDispose]: async () => void (await server.stop()),
  };
}

/** A self-signed certificate for 127.0.0.1. */
export function loopbackCertificate() {
  const cwd = scratchDir();
  const request = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -keyout key -out cert
    -subj /CN=${crypto.randomUUID()} -addext subjectAltName=IP:127.0.0.1`;
  Bun.spawnSync(request.split(/\s+/), { cwd });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name), "utf8"));
  return { tls: { key, cert }, path: join(cwd, "cert"), pin: new X509Certificate(cert).fingerprint256 };
}

/** Serves a loopback port again, with TLS. Hold it with `using`. */
export async function withTls(plainPort: number) {
  const { tls, path, pin } = loopbackCertificate();
  const server = createServer(tls, (client) => {
    const origin = connect(plainPort, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => origin.destroy());
    client.pipe(origin).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, path, pin, [Symbol.dispose]: () => void server.close() };
}
