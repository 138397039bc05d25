import { closeSync, constants, openSync } from "node:fs";
import { Queue } from "../../base/queue.ts";
import { landlockAbi } from "../../ffi/confinement.ts";
import { canMark, killMarked, newMark } from "../../process/marks.ts";
import { type Supervised, spawnSupervised } from "../../process/supervisor.ts";
import { settlesWithin } from "../../process/timer.ts";
import { BARE_ENV, forgetSession, guardSession } from "../../process/watchdog.ts";
import { isWhollyWritable } from "../access.ts";
import type { Limits } from "../limits.ts";
import { linesOf, send } from "../runner/lines.ts";
import { type Channel, PATIENCE_MS, type Platform } from "../runner/platform.ts";
import { Grants } from "./grants.ts";
import type { Orders } from "./inside.ts";
import { ABI } from "./landlock.ts";
import { filterFor, PROCESSORS, type Processor } from "./seccomp.ts";

interface Keeper {
  process: Supervised<"pipe", "pipe", "pipe">;
  replies: AsyncGenerator<string>;
  errors: Promise<string>;
}

export class LinuxPlatform implements Platform {
  readonly #abi: number;
  readonly #turns = new Queue();
  #keeper: Keeper | undefined;
  #users = 0;

  constructor(
    private readonly program: string,
    highestAbi = Infinity,
  ) {
    this.#abi = Math.min(landlockAbi(), highestAbi);
  }

  whyUnavailable(): string | undefined {
    if (!(process.arch in PROCESSORS)) return `The sandbox does not know the ${process.arch} processor.`;
    if (this.#abi === 0) return "This kernel has no Landlock, or it is switched off.";
    if (this.#abi < ABI.scopes)
      return `This kernel's Landlock (version ${this.#abi}) cannot stop signals. The sandbox needs Linux 6.12 or later.`;
    if (!canMark()) return "The sandbox cannot start inside another, or under a limit on file locks (ulimit -x).";
    return undefined;
  }

  canUseAsTemporary(limits: Limits, folder: string): boolean {
    return isWhollyWritable(limits, folder);
  }

  prepare(): AsyncDisposable {
    this.#users++;
    try {
      this.#keeper ??= this.#startKeeper();
    } catch {
      // `start` tries again, and reports it.
    }
    return { [Symbol.asyncDispose]: () => this.#release() };
  }

  async start(limits: Limits): Promise<Channel> {
    const grants = new Grants(limits);
    const { network } = limits;
    const filter = filterFor(process.arch as Processor, { network, unixSockets: this.#abi >= ABI.namedSockets });
    this.#users++;
    const [inputFd, outputFd] = await this.#turns
      // A command can kill or stop the keeper, so one that fails is replaced once.
      .run(() => (this.#keeper ? this.#askKeeper().catch(() => this.#askKeeper()) : this.#askKeeper()))
      .catch(async (error: unknown) => {
        await this.#release();
        throw error;
      });
    const mark = newMark();
    guardSession(mark, "marked");
    const input = Bun.file(inputFd).writer();
    const { readable, writable } = grants;
    send(input, {
      readable,
      writable,
      network,
      filterBase64: filter.toBase64(),
      mark,
      abi: this.#abi,
    } satisfies Orders);
    return {
      input,
      output: Bun.file(outputFd).stream(),
      isStale: () => grants.areStale(),
      kill: () => killMarked(mark),
      close: async () => {
        await Promise.try(() => input.end()).catch(() => {});
        closeSync(inputFd);
        closeSync(outputFd);
        forgetSession(mark);
        await this.#release();
      },
    };
  }

  async #askKeeper(): Promise<[input: number, output: number]> {
    this.#keeper ??= this.#startKeeper();
    const { process: keeper, replies, errors } = this.#keeper;
    let input: number | undefined;
    try {
      send(keeper.stdin, "start");
      const reply = replies.next();
      if (!(await settlesWithin(reply, PATIENCE_MS))) throw new Error("Its first process does not answer.");
      const { done, value } = await reply;
      if (done) throw new Error((await errors).trim() || "Its first process has ended.");
      const [inputFd, outputFd] = JSON.parse(value) as number[];
      input = openSync(`/proc/${keeper.pid}/fd/${inputFd}`, constants.O_WRONLY | constants.O_NONBLOCK);
      const output = openSync(`/proc/${keeper.pid}/fd/${outputFd}`, constants.O_RDONLY | constants.O_NONBLOCK);
      send(keeper.stdin, "taken");
      return [input, output];
    } catch (error) {
      if (input !== undefined) closeSync(input);
      await this.#dropKeeper();
      throw error;
    }
  }

  #startKeeper(): Keeper {
    const argv = [this.program, "runner-child", "keep", String(this.#abi)];
    const keeper = spawnSupervised(argv, { cwd: "/", env: BARE_ENV, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
    return { process: keeper, replies: linesOf(keeper.stdout), errors: new Response(keeper.stderr).text() };
  }

  async #release(): Promise<void> {
    if (--this.#users === 0) await this.#dropKeeper();
  }

  async #dropKeeper(): Promise<void> {
    const keeper = this.#keeper;
    this.#keeper = undefined;
    await keeper?.process.stop();
  }
}
