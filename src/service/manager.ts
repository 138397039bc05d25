import { basename } from "node:path";
import { Failure } from "../base/failure.ts";
import { type RunResult, runCommand } from "../process/run.ts";
import type { Environment } from "../state/profile.ts";

const CALL_TIMEOUT_MS = 30_000;

/** A file without this line is somebody else's. */
export const SIGNATURE = 'Written by "openclaw-mac service install", which may replace or remove it.';

export type ServiceKind = "app" | "node";

/** What to run. Nothing in it is secret. */
export interface Job {
  kind: ServiceKind;
  argv: readonly [program: string, ...args: string[]];
  env: Readonly<Record<string, string>>;
}

/** launchd or systemd, for one service. With `now`, a change also starts or stops the process. */
export interface Manager {
  readonly name: "launchd" | "systemd";
  /** The plist or the unit. */
  readonly path: string;
  /** A file, or the command that shows the log. */
  readonly log: string;
  /** Throws "no_service_manager" unless it answers. */
  reach(): Promise<void>;
  render(job: Job): Promise<string>;
  /** Follows the writing of the file. */
  enable(now: boolean): Promise<void>;
  /** Includes the removal of the file. */
  remove(now: boolean): Promise<void>;
  /** The command line in a file that `render` made. */
  argvIn(text: string): string[];
  /** Does nothing if it runs. */
  start(): Promise<void>;
  /** Until the next login. Also calls off a restart that the manager is waiting to make. */
  stop(options: { wait: boolean }): Promise<void>;
  /** Whether the manager has the installed service on its list. */
  isLoaded(): Promise<boolean>;
  pid(): Promise<number | undefined>;
}

export function noManager(what: string, remedy: string): Failure {
  return new Failure(
    "no_service_manager",
    `${what} ${remedy} Or have another supervisor run "openclaw-mac daemon" or "openclaw-mac node run".`,
  );
}

export function complaintOf({ stderr, timedOut }: RunResult): string {
  return timedOut ? "it did not finish" : stderr.trim() || "it gave no reason";
}

/** `launchctl` or `systemctl`. */
export class Control {
  constructor(
    private readonly argv: readonly [string, ...string[]],
    private readonly env: Environment,
  ) {}

  attempt(...args: string[]): Promise<RunResult> {
    const { signal } = new AbortController();
    return runCommand({ argv: [...this.argv, ...args], cwd: "/", env: this.env, timeoutMs: CALL_TIMEOUT_MS, signal });
  }

  async run(...args: string[]): Promise<string> {
    const result = await this.attempt(...args);
    if (result.exitCode === 0) return result.stdout;
    const call = [basename(this.argv[0]), ...this.argv.slice(1), ...args].join(" ");
    throw new Failure("service_failed", `"${call}" failed: ${complaintOf(result)}`);
  }
}
