import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SettingsFile } from "../src/state/settings.ts";
import { Product, type Running } from "../test/support/harness/product.ts";
import { freePort } from "../test/support/harness/upstream/environment.ts";
import { setPolicy, withApprovals } from "../test/support/product.ts";
import { Sshd } from "../test/support/sshd.ts";
import { clockEnvironment } from "./clock.ts";
import { type Gateways, HOST_NAME, realGateway, standInGateways } from "./gateways.ts";
import type { Kind } from "./invariants.ts";
import { descendantsOf, type Process } from "./leftovers.ts";
import type { Options } from "./options.ts";
import { Projects } from "./projects.ts";
import { Relay } from "./relay.ts";

/** Each run of it makes a new file, so a second run shows. */
export const MARK = "/usr/bin/mktemp";
export const SLEEP = "/usr/bin/sleep";

const ROUTINE = /Refused |node\.invoke|node\.event|node wake/;

const POLICY = {
  defaults: { security: "deny", ask: "off", askFallback: "deny" },
  agents: {
    main: { security: "allowlist", ask: "off", allowlist: [{ pattern: MARK }, { pattern: SLEEP }] },
    asker: { security: "allowlist", ask: "on-miss" },
    free: { security: "full", ask: "off" },
  },
};

export const AGENTS: Record<Kind, keyof typeof POLICY.agents> = {
  unlisted: "main",
  asked: "asker",
  listed: "main",
  confined: "free",
  change: "free",
  stray: "free",
};

/** node host -> relay -> Gateway, and app -> ssh -> relay -> sshd -> Gateway. The home is the small disk. */
export class World {
  /** In a temporary folder, so that confined commands can write there and undo leaves it alone. */
  readonly markers: string;
  /** A copy of MARK that no allowlist names. */
  readonly unlisted: string;
  readonly projects: Projects;
  readonly gateways: Gateways;
  readonly sshd = new Sshd();
  readonly relays: { gateway: Relay; ssh: Relay };
  readonly product: Product;
  /** All that the app was seen to have started. */
  readonly seen: Process[] = [];
  socket = { path: "", token: "" };
  app: Running | undefined;
  nodeHost: Running | undefined;
  /** While true, a timed grant gets a date that the clock will be set back before, which ends it by design. */
  clockAhead = false;

  constructor(
    readonly dir: string,
    readonly options: Options,
  ) {
    this.markers = join(dir, "markers");
    this.unlisted = join(dir, "unlisted");
    const home = join(dir, "home");
    const TMPDIR = join(home, "tmp");
    for (const path of [this.markers, TMPDIR]) mkdirSync(path);
    copyFileSync(MARK, this.unlisted);
    this.projects = new Projects(home, this.markers);
    this.gateways = options.requests ? standInGateways() : realGateway(join(dir, "gateway"));
    this.relays = { gateway: new Relay(this.gateways.portOf("node host")), ssh: new Relay(this.sshd.port) };
    this.product = new Product(home, { ...this.sshd.env, ...clockEnvironment(dir), TMPDIR });
  }

  async start(): Promise<void> {
    const { product, gateways, sshd, relays } = this;
    const knownHost = readFileSync(sshd.knownHosts, "utf8");
    writeFileSync(sshd.knownHosts, knownHost.replace(`:${sshd.port} `, `:${relays.ssh.port} `));
    await new SettingsFile(product.profile).set("approvals.terminal", true);
    await setPolicy(product, POLICY);
    await Promise.all([gateways.real?.start(), sshd.start(), this.startApp()]);
    this.socket = await withApprovals(product, (store) => store.socket());
    this.startNodeHost();

    const target = ["--ssh-target", `${sshd.user}@127.0.0.1:${relays.ssh.port}`, "--identity", sshd.identity];
    const ports = ["--remote-port", String(gateways.portOf("app's node")), "--local-port", String(freePort())];
    const args = ["primary", "set", ...target, ...ports, "--token-stdin", "--no-launch", "--timeout", "60000"];
    const set = await product.cli(args, { stdin: gateways.token });
    if (set.exitCode !== 0) throw new Error(set.stderr);
    await gateways.pair(product);
  }

  async startApp(): Promise<void> {
    this.app = await this.product.startApp();
  }

  startNodeHost(): void {
    const gateway = { port: this.relays.gateway.port, token: this.gateways.token, tlsFingerprint: undefined };
    this.nodeHost = this.product.startNodeHost({ gateway, displayName: HOST_NAME });
  }

  /** What the app has running now. None of it may be left at the end. */
  appProcesses(): Process[] {
    const processes = this.app ? descendantsOf(this.app.pid) : [];
    this.seen.push(...processes);
    return processes;
  }

  logs(): string {
    const parts = Object.entries({ App: this.app, "Node host": this.nodeHost, Gateway: this.gateways.real });
    const tail = (text = ""): string[] =>
      text
        .split("\n")
        .filter((line) => !ROUTINE.test(line))
        .slice(-15);
    return parts.flatMap(([name, part]) => [`${name}:`, ...tail(part?.output())]).join("\n");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.product[Symbol.asyncDispose]();
    for (const relay of Object.values(this.relays)) relay[Symbol.dispose]();
    await Promise.all([this.gateways[Symbol.asyncDispose](), this.sshd.stop()]);
  }
}
