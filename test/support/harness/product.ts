// Drives the compiled binaries in a scratch home, for the demo, the benchmark and the tests.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Binary } from "../../../src/cli/grammar/command.ts";
import { type Exit, type Supervised, spawnSupervised } from "../../../src/process/supervisor.ts";
import { type Profile, resolveProfile } from "../../../src/state/profile.ts";
import type { RealGateway } from "./upstream/gateway.ts";
import type { Finished } from "./upstream/process.ts";

/** Where the binaries are. On a Mac, the whole check names the folder in the bundle that it has built. */
export const DIST = process.env.TEST_BINARIES ?? join(import.meta.dir, "../../../dist");

/** Longer than the app's own drain, so that a stop is never cut short. */
const STOP_GRACE_MS = 10_000;
const OUTPUT_TIMEOUT_MS = 60_000;

type Variables = Record<string, string | undefined>;

export interface Launch {
  env?: Variables;
  cwd?: string;
  stdin?: string;
}

export interface NodeHostLaunch extends Launch {
  gateway: Pick<RealGateway, "port" | "token" | "tlsFingerprint">;
  displayName: string;
  execHost?: "app" | "local";
}

export function binaryPath(binary: Binary, directory = DIST): string {
  const path = join(directory, binary);
  if (!existsSync(path)) throw new Error(`There is no ${path}. Run "bun run build".`);
  return path;
}

/** A process of ours with what it has printed. It ends when we do, however we die. */
export class Running {
  readonly pid: number;
  readonly exited: Promise<Exit>;
  readonly printed = { stdout: "", stderr: "" };
  private readonly child: Supervised<Blob, "pipe", "pipe">;
  private readonly watchers = new Set<() => void>();

  constructor(argv: readonly string[], { env = {}, cwd, stdin = "" }: Launch) {
    const streams = { stdin: new Blob([stdin]), stdout: "pipe", stderr: "pipe" } as const;
    this.child = spawnSupervised(argv, { env, cwd, graceMs: STOP_GRACE_MS, ...streams });
    this.pid = this.child.pid;
    this.exited = Promise.all([this.child.exited, this.collect("stdout"), this.collect("stderr")]).then(
      ([exit]) => exit,
    );
  }

  output(): string {
    return this.printed.stdout + this.printed.stderr;
  }

  /** Rejects, with all that was printed, if the process ends first. */
  async waitForOutput(pattern: RegExp): Promise<RegExpExecArray> {
    const { promise, resolve, reject } = Promise.withResolvers<RegExpExecArray>();
    const look = (): void => {
      const match = pattern.exec(this.output());
      if (match) resolve(match);
    };
    const giveUp = (): void => reject(new Error(`${pattern} was not printed:\n${this.output()}`));
    const timer = setTimeout(giveUp, OUTPUT_TIMEOUT_MS);
    void this.exited.then(giveUp);
    this.watchers.add(look);
    look();
    try {
      return await promise;
    } finally {
      clearTimeout(timer);
      this.watchers.delete(look);
    }
  }

  async finished(): Promise<Finished> {
    return { exitCode: (await this.exited).exitCode ?? -1, ...this.printed };
  }

  async stop(): Promise<Exit> {
    await this.child.stop();
    return this.exited;
  }

  private async collect(stream: "stdout" | "stderr"): Promise<void> {
    for await (const text of this.child[stream].pipeThrough(new TextDecoderStream())) {
      this.printed[stream] += text;
      for (const watcher of this.watchers) watcher();
    }
  }
}

/** One user's installation. It inherits nothing from our environment. Hold it with `await using`. */
export class Product {
  readonly env: Variables;
  readonly profile: Profile;
  private readonly running = new Set<Running>();

  constructor(
    readonly home: string,
    env: Variables = {},
    private readonly binaries = DIST,
  ) {
    this.env = { HOME: home, PATH: "/usr/local/bin:/usr/bin:/bin", LANG: "C.UTF-8", ...env };
    this.profile = resolveProfile(undefined, this.env);
  }

  start(binary: Binary, args: readonly string[], launch: Launch = {}): Running {
    const env = { ...this.env, ...launch.env };
    const running = new Running([binaryPath(binary, this.binaries), ...args], { cwd: this.home, ...launch, env });
    this.running.add(running);
    void running.exited.then(() => this.running.delete(running));
    return running;
  }

  /** Runs `openclaw-mac` to its end. */
  cli(args: readonly string[], launch?: Launch): Promise<Finished> {
    return this.start("openclaw-mac", args, launch).finished();
  }

  /** Resolves once the app serves its sockets. */
  async startApp(args: readonly string[] = ["--headless", "--attach-only"], launch?: Launch): Promise<Running> {
    const app = this.start("OpenClaw", args, launch);
    await app.waitForOutput(/ Ready\.$/m);
    return app;
  }

  /** `operator.waitForNode(displayName)` pairs it. */
  startNodeHost({ gateway, displayName, execHost = "app", ...launch }: NodeHostLaunch): Running {
    const args = ["node", "run", "--port", String(gateway.port), "--display-name", displayName];
    if (gateway.tlsFingerprint) args.push("--tls", "--tls-fingerprint", gateway.tlsFingerprint);
    const env = { OPENCLAW_GATEWAY_TOKEN: gateway.token, ...launch.env };
    return this.start("openclaw-mac", [...args, "--exec-host", execHost], { ...launch, env });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.running].map((running) => running.stop()));
  }
}
