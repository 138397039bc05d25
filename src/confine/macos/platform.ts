import { existsSync } from "node:fs";
import { runCommand } from "../../process/run.ts";
import { spawnSupervised } from "../../process/supervisor.ts";
import { BARE_ENV } from "../../process/watchdog.ts";
import type { Limits } from "../limits.ts";
import { type Channel, type Platform, START_LIMIT_MS } from "../runner/platform.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

export class MacPlatform implements Platform {
  readonly #hasSeatbelt = existsSync(SANDBOX_EXEC);

  constructor(private readonly program: string) {}

  whyUnavailable(): string | undefined {
    return this.#hasSeatbelt ? undefined : `This system has no ${SANDBOX_EXEC}.`;
  }

  /** Seatbelt knows a socket only by its path, and the shared folders hold those of tmux and ssh-agent. */
  canUseAsTemporary(): boolean {
    return false;
  }

  async start(limits: Limits, privateFolder: string | undefined): Promise<Channel> {
    const { program } = this;
    const wanted = JSON.stringify({ ...limits, visible: [...limits.visible, program] } satisfies Limits);
    const made = await runCommand({
      argv: [program, "runner-child", "profile", wanted, "--", ...(privateFolder ? [privateFolder] : [])],
      cwd: "/var/empty",
      env: BARE_ENV,
      signal: AbortSignal.timeout(START_LIMIT_MS),
    });
    if (made.exitCode !== 0) throw new Error(made.stderr.trim());
    const argv = [SANDBOX_EXEC, "-p", made.stdout, program, "runner-child", "serve"];
    const runner = spawnSupervised(argv, { cwd: "/", env: BARE_ENV, stdin: "pipe", stdout: "pipe", stderr: "inherit" });
    // Once the runner has gone, its own watchdog ends the sessions of its commands.
    return { input: runner.stdin, output: runner.stdout, kill: runner.stop, close: async () => {} };
  }
}
