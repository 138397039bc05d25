import { X509Certificate } from "node:crypto";
import { join } from "node:path";
import { Failure } from "../../../../src/base/failure.ts";
import { isRecord } from "../../../../src/base/schema.ts";
import { normalizeFingerprint } from "../../../../src/gateway/pin.ts";
import { readText, writePrivateFile } from "../../../../src/state/files/text.ts";
import { TESTED_VERSION } from "../setup-upstream.ts";
import { freePort } from "./environment.ts";
import { Operator } from "./operator.ts";
import { type Finished, runOpenClaw, startOpenClaw, type UpstreamProcess } from "./process.ts";

const START_TIMEOUT_MS = 180_000;

export type Config = Record<string, unknown>;

export interface GatewayOptions {
  /** A scratch directory: its openclaw.json is overwritten. */
  stateDir: string;
  /** Merged over the offline configuration; null deletes a key. */
  config?: Config;
  /** Serves wss with a certificate that the Gateway makes. */
  tls?: boolean;
  /** Node's own flags. */
  nodeFlags?: string[];
}

export const OFFLINE_CONFIG: Config = {
  update: { checkOnStart: false },
  telemetry: { enabled: false },
  models: { catalogRefresh: { enabled: false } },
  discovery: { mdns: { mode: "off" } },
  // The canvas plugin puts canvas.* on the list of commands that a Mac may offer.
  plugins: { allow: ["canvas"], slots: { memory: "none" } },
};

/** The releases of 2026.7 refuse these keys, and have another switch for what they fetch. */
const FOR_OLDER: Config = {
  telemetry: null,
  models: { catalogRefresh: null, pricing: { enabled: false } },
  gateway: { nodes: null },
};

export function mergeConfig(base: Config, patch: Config): Config {
  const merged = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    const old = merged[key];
    if (value === null) delete merged[key];
    else merged[key] = isRecord(old) && isRecord(value) ? mergeConfig(old, value) : value;
  }
  return merged;
}

/** Starts the real Gateway, offline, on a free loopback port, and waits until it accepts an operator. */
export async function startGateway(options: GatewayOptions): Promise<RealGateway> {
  const gateway = new RealGateway(options);
  await gateway.start();
  return gateway;
}

export class RealGateway {
  readonly port = freePort();
  readonly token: string = crypto.randomUUID();
  readonly url: string;
  readonly stateDir: string;
  private readonly nodeFlags: string[];
  private child: UpstreamProcess | undefined;
  private admin: Operator | undefined;

  constructor({ stateDir, config = {}, tls = false, nodeFlags = [] }: GatewayOptions) {
    this.stateDir = stateDir;
    this.nodeFlags = nodeFlags;
    this.url = `${tls ? "wss" : "ws"}://127.0.0.1:${this.port}`;
    const gateway = {
      mode: "local",
      bind: "loopback",
      port: this.port,
      auth: { mode: "token", token: this.token },
      controlUi: { enabled: false },
      nodes: { pairing: { sshVerify: false } },
      tls: tls ? { enabled: true, autoGenerate: true } : undefined,
    };
    const base = { ...OFFLINE_CONFIG, gateway, logging: { file: join(stateDir, "gateway.log") } };
    const whole = mergeConfig(mergeConfig(base, config), TESTED_VERSION.startsWith("2026.7.") ? FOR_OLDER : {});
    writePrivateFile(join(stateDir, "openclaw.json"), JSON.stringify(whole, null, 2));
  }

  /** An administrator's connection. A restart replaces it. */
  get operator(): Operator {
    if (!this.admin) throw new Error("The Gateway is not running.");
    return this.admin;
  }

  /** It leads a process group. */
  get pid(): number | undefined {
    return this.child?.running() ? this.child.pid : undefined;
  }

  get tlsFingerprint(): string | undefined {
    const pem = readText(join(this.stateDir, "gateway/tls/gateway-cert.pem"));
    return pem ? normalizeFingerprint(new X509Certificate(pem).fingerprint256) : undefined;
  }

  output(): string {
    return this.child?.output() ?? "";
  }

  /** The real CLI, aimed at this Gateway. */
  cli(args: string[]): Promise<Finished> {
    return runOpenClaw(this.stateDir, args, { proxyPort: this.port });
  }

  connectOperator(): Promise<Operator> {
    return Operator.connect({ url: this.url, tlsFingerprint: this.tlsFingerprint }, this.token);
  }

  /** After `stop`, starts again with the same port and state. */
  async start(): Promise<void> {
    const options = { proxyPort: this.port, nodeFlags: this.nodeFlags };
    const child = await startOpenClaw(this.stateDir, ["gateway", "run"], options);
    this.child = child;
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (!this.admin) {
      try {
        this.admin = await this.connectOperator();
      } catch (cause) {
        if (!child.running() || performance.now() > deadline) {
          await child.stop();
          throw new Failure("gateway_not_started", `The Gateway did not start:\n${child.output()}`, { cause });
        }
        await Bun.sleep(200);
      }
    }
  }

  async stop(): Promise<void> {
    this.admin?.close();
    this.admin = undefined;
    await this.child?.stop();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }
}
