import { existsSync, mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { resolve } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import { realPath } from "../ffi/real-path.ts";
import type { RunOptions, RunResult } from "../process/run.ts";
import type { Limits } from "./limits.ts";
import type { Platform } from "./runner/platform.ts";
import { Runner } from "./runner/runner.ts";

const IDLE_MS = 5000;

export interface SandboxOptions {
  /** One of our compiled binaries. This one, unless given. */
  program?: string;
  /** How long a runner waits for another command. */
  idleMs?: number;
  /** Uses no more of Landlock than this version has. */
  highestAbi?: number;
}

/** Runs commands under limits that the system enforces. It has no process while nothing runs. */
export class Sandbox {
  readonly #runners = new Map<Runner, { limits: Limits; privateFolder: string | undefined }>();
  /** For each value of the limits, whether each TMPDIR can be used. */
  readonly #usable = new WeakMap<Limits, Map<string, boolean>>();
  #loading: Promise<Platform> | undefined;
  #privateFolder: string | undefined;
  #stopped = false;

  constructor(private readonly options: SandboxOptions = {}) {}

  /** A sentence for the owner, or undefined where commands can be confined. It starts nothing. */
  async whyUnavailable(): Promise<string | undefined> {
    return (await this.#platform()).whyUnavailable();
  }

  /** Lets the sandbox start while the caller works out a command's limits. Hold the result until that has run. */
  async prepare(): Promise<AsyncDisposable | undefined> {
    const platform = await this.#platform();
    return this.#stopped || this.#runners.size > 0 || platform.whyUnavailable() ? undefined : platform.prepare?.();
  }

  /** As `runCommand`. Throws "no_sandbox" if nothing could be run, and "runner_lost" if the command was cut short. */
  async run(options: RunOptions, limits: Limits): Promise<RunResult> {
    const platform = await this.#platform();
    const unavailable = platform.whyUnavailable();
    if (unavailable) throw new Failure("no_sandbox", unavailable);
    // The second runner is a new one, unless a command that started meanwhile has made it.
    for (let tries = 0; tries < 3; tries++) {
      options.signal.throwIfAborted();
      if (this.#stopped) throw new Failure("no_sandbox", "The sandbox has stopped.");
      const TMPDIR = this.#canUse(platform, limits, options.env.TMPDIR || "/tmp")
        ? undefined
        : this.#makePrivateFolder();
      const env = TMPDIR ? { ...options.env, TMPDIR } : options.env;
      const outcome = await this.#runnerFor(platform, limits).run({ ...options, cwd: resolve(options.cwd), env });
      if (outcome !== "stale") return outcome;
    }
    throw new Failure("runner_lost", "No process that runs confined commands would take this one, so it was not run.");
  }

  /** Ends all that commands have started: SIGTERM, some time, SIGKILL. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#runners.keys()].map((runner) => runner.stop()));
    if (!this.#privateFolder) return;
    await rm(this.#privateFolder, { recursive: true, force: true }).catch((error: unknown) =>
      log.warn(`Temporary files of confined commands are left: ${messageOf(error)}`),
    );
  }

  #platform(): Promise<Platform> {
    const { program = process.execPath, highestAbi } = this.options;
    this.#loading ??=
      process.platform === "darwin"
        ? import("./macos/platform.ts").then(({ MacPlatform }) => new MacPlatform(program))
        : import("./linux/platform.ts").then(({ LinuxPlatform }) => new LinuxPlatform(program, highestAbi));
    return this.#loading;
  }

  #runnerFor(platform: Platform, limits: Limits): Runner {
    const privateFolder = this.#privateFolder;
    for (const [runner, has] of this.#runners) {
      const fits = has.privateFolder === privateFolder && (has.limits === limits || Bun.deepEquals(has.limits, limits));
      if (fits && runner.takesCommands) return runner;
    }
    const writable = privateFolder ? [...limits.writable, privateFolder] : limits.writable;
    const runner = new Runner(platform.start({ ...limits, writable }, privateFolder), this.options.idleMs ?? IDLE_MS);
    this.#runners.set(runner, { limits, privateFolder });
    void runner.ended.then(() => this.#runners.delete(runner));
    return runner;
  }

  #canUse(platform: Platform, limits: Limits, folder: string): boolean {
    const known = this.#usable.get(limits) ?? new Map<string, boolean>();
    this.#usable.set(limits, known);
    if (!known.has(folder))
      known.set(folder, existsSync(folder) && platform.canUseAsTemporary(limits, realPath(folder)));
    return known.get(folder) === true;
  }

  /** It outlasts the runners, so that a command finds what an earlier one put there. */
  #makePrivateFolder(): string {
    if (!this.#privateFolder || !existsSync(this.#privateFolder))
      this.#privateFolder = mkdtempSync(`${realPath("/tmp")}/openclaw-commands-`);
    return this.#privateFolder;
  }
}
