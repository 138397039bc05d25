import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setupUpstream } from "../setup-upstream.ts";
import { freePort, offlineEnvironment } from "./environment.ts";

const STOP_GRACE_MS = 10_000;

export interface UpstreamOptions {
  /** Variables on top of the offline environment. */
  env?: Record<string, string>;
  /** Node's own flags. */
  nodeFlags?: string[];
  proxyPort?: number;
}

export interface UpstreamProcess {
  readonly pid: number;
  readonly exited: Promise<number>;
  running(): boolean;
  /** All that it has printed. */
  output(): string;
  /** Ends it and all that it started. */
  stop(): Promise<void>;
}

export interface Finished {
  exitCode: number;
  stdout: string;
  stderr: string;
}

async function command(stateDir: string, args: string[], options: UpstreamOptions) {
  const { node, packageDir } = await setupUpstream();
  return {
    cmd: [node, ...(options.nodeFlags ?? []), join(packageDir, "openclaw.mjs"), ...args],
    env: { ...offlineEnvironment(node, stateDir, options.proxyPort ?? freePort()), ...options.env },
    cwd: stateDir,
  };
}

/** Runs the real `openclaw` command to its end, offline, on the given state directory. */
export async function runOpenClaw(
  stateDir: string,
  args: string[],
  options: UpstreamOptions & { stdin?: string } = {},
): Promise<Finished> {
  const stdin = Buffer.from(options.stdin ?? "");
  const child = Bun.spawn({ ...(await command(stateDir, args, options)), stdin, stderr: "pipe" });
  const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { exitCode, stdout, stderr };
}

/** Starts a long-lived `openclaw` command in a process group that ends with us, however we die. */
export async function startOpenClaw(
  stateDir: string,
  args: string[],
  options: UpstreamOptions = {},
): Promise<UpstreamProcess> {
  const spawn = await command(stateDir, args, options);
  const logPath = join(stateDir, `${args[0]}.out`);
  const log = openSync(logPath, "w", 0o600);
  const child = Bun.spawn({ ...spawn, stdio: ["ignore", log, log], detached: true });
  closeSync(log);
  // Its stdin closes when we say so or when we are gone.
  const reaper = Bun.spawn(["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$1"', "reaper", String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const gone = child.exited.then(async () => {
    await reaper.stdin.end();
    await reaper.exited;
  });
  return {
    pid: child.pid,
    exited: child.exited,
    running: () => child.exitCode === null && child.signalCode === null,
    output: () => readFileSync(logPath, "utf8"),
    async stop() {
      child.kill("SIGTERM");
      const timer = setTimeout(() => child.kill("SIGKILL"), STOP_GRACE_MS);
      await gone;
      clearTimeout(timer);
    },
  };
}
