import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RealGateway } from "./harness/upstream/gateway.ts";
import { Operator } from "./harness/upstream/operator.ts";
import { loopbackCertificate } from "./proxy.ts";
import { scratchDir } from "./scratch.ts";

const TEAM = "team.cloudflareaccess.com";
const AUDIENCE = "the-audience";
/** Not Access's own header names: on seeing those, the Gateway asks Cloudflare about the user. */
const PROXY_HEADERS = { "x-forwarded-user": "owner@example.com", "x-forwarded-for": "192.0.2.1" };

export const nowSeconds = () => Math.floor(Date.now() / 1000);

export function jwt(claims: object, alg = "RS256"): string {
  const parts = [JSON.stringify({ alg }), JSON.stringify(claims), crypto.randomUUID()];
  return parts.map((part) => Buffer.from(part).toString("base64url")).join(".");
}

/** The real Gateway, trusting a proxy as it does behind Access. A direct caller needs `password`. */
class ProxiedGateway extends RealGateway {
  constructor(readonly password = crypto.randomUUID()) {
    const trustedProxy = { userHeader: "x-forwarded-user", allowLoopback: true, deviceAutoApprove: { enabled: true } };
    const auth = { mode: "trusted-proxy", token: null, password, trustedProxy };
    super({ stateDir: scratchDir(), config: { gateway: { trustedProxies: ["127.0.0.1"], auth } } });
  }

  override connectOperator(): Promise<Operator> {
    return Operator.connect({ url: this.url, headers: PROXY_HEADERS }, "");
  }
}

let proxied: Promise<ProxiedGateway> | undefined;

/** One for the whole test run. */
export function sharedProxiedGateway(): Promise<ProxiedGateway> {
  proxied ??= (async () => {
    const gateway = new ProxiedGateway();
    await gateway.start();
    return gateway;
  })();
  return proxied;
}

export async function stopProxiedGateway(): Promise<void> {
  await (await proxied?.catch(() => undefined))?.stop();
}

/** A `cloudflared` in `dir`, which belongs on the app's PATH or in its `exec.path`. */
export class StandInCloudflared {
  readonly dir = scratchDir();

  constructor(version = "2026.1.2") {
    const script = `#!/bin/sh
      [ "$1" = --version ] && exec echo "cloudflared version ${version} (stand-in)"
      echo "$$ $HOME $*" > ${this.dir}/draft && env > ${this.dir}/env && mv ${this.dir}/draft ${this.dir}/login
      printf 'Open this:\\n\\n%scdn-cgi/access/cli?token=public-key\\n' "\${3#--app=}" >&2
      [ -e ${this.dir}/token ] || exec sleep 600
      tee "$HOME/token" < ${this.dir}/token | grep .`;
    writeFileSync(join(this.dir, "cloudflared"), script, { mode: 0o755 });
  }

  /** The outcome of the next logins. An empty token is a failure; with none, the user never finishes. */
  answer(token: string | undefined): void {
    rmSync(join(this.dir, "login"), { force: true });
    if (token === undefined) rmSync(join(this.dir, "token"), { force: true });
    else writeFileSync(join(this.dir, "token"), token);
  }

  /** The latest login since `answer`. */
  login() {
    if (!existsSync(join(this.dir, "login"))) return undefined;
    const [pid, home, ...args] = readFileSync(join(this.dir, "login"), "utf8").trim().split(" ");
    return { pid: Number(pid), home, args, env: readFileSync(join(this.dir, "env"), "utf8") };
  }
}

interface Relay {
  origin?: WebSocket;
}

/** HTTPS on loopback that lets a WebSocket through only with a token that it issued. Needs openssl. Hold it with `using`. */
export class StandInAccess {
  readonly cloudflared = new StandInCloudflared();
  readonly subject = crypto.randomUUID();
  /** Those that it honours. */
  readonly tokens = new Set<string>();
  readonly requests: { method: string; path: string; headers: Headers }[] = [];
  /** Null makes it a host without Access. */
  metadata: string | null = jwt({
    type: "match",
    hostname: "127.0.0.1",
    aud: AUDIENCE,
    iat: nowSeconds(),
    auth_domain: TEAM,
  });
  readonly url: string;
  readonly fingerprint: string;
  /** For `newProduct`: trusts the certificate and finds the stand-in `cloudflared`. */
  readonly env: { NODE_EXTRA_CA_CERTS: string; PATH: string };
  private readonly server: Bun.Server<Relay>;

  constructor(gatewayUrl: string) {
    const { tls, path, pin } = loopbackCertificate();
    this.server = Bun.serve<Relay>({
      hostname: "127.0.0.1",
      port: 0,
      tls,
      fetch: (request) => this.respond(request),
      websocket: {
        open(client) {
          const origin = new WebSocket(gatewayUrl, { headers: PROXY_HEADERS });
          origin.onmessage = ({ data }) => client.send(data);
          origin.onclose = () => client.close();
          client.data.origin = origin;
        },
        message: (client, frame) => client.data.origin?.send(String(frame)),
        close: (client) => client.data.origin?.close(),
      },
    });
    this.url = `https://127.0.0.1:${this.server.port}`;
    this.fingerprint = pin;
    this.env = { NODE_EXTRA_CA_CERTS: path, PATH: `${this.cloudflared.dir}:/usr/bin:/bin` };
    this.issue();
  }

  /** A new token, which the next login yields. */
  issue(claims: object = {}): string {
    const usual = { type: "app", iss: `https://${TEAM}`, aud: [AUDIENCE], sub: this.subject, exp: nowSeconds() + 3600 };
    const token = jwt({ ...usual, ...claims });
    this.tokens.add(token);
    this.cloudflared.answer(token);
    return token;
  }

  [Symbol.dispose](): void {
    void this.server.stop(true);
  }

  private respond(request: Request): Response | undefined {
    const { method, headers } = request;
    const path = new URL(request.url).pathname;
    this.requests.push({ method, path, headers: new Headers(headers) });
    const token = headers.get("CF-Access-Token") ?? headers.get("Cookie")?.replace("CF_Authorization=", "");
    if (token && this.tokens.has(token)) {
      if (path === "/cdn-cgi/access/get-identity") return Response.json({ user_uuid: this.subject });
      if (headers.has("CF-Access-Token") && this.server.upgrade(request, { data: {} })) return undefined;
    }
    const toLogin = new Response(null, { status: 302, headers: { Location: "/login" } });
    if (this.metadata !== null && headers.get("Cf-Access-Metadata-Request") === "true")
      toLogin.headers.set("Cf-Access-Metadata", this.metadata);
    return toLogin;
  }
}
