import { Failure, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { checkJson } from "../../base/schema.ts";
import { capturing, type RunOptions, type RunResult } from "../../process/run.ts";
import { settlesWithin, unlessAborted } from "../../process/timer.ts";
import { linesOf, send } from "./lines.ts";
import { type Reply, type Request, reply as replySchema } from "./messages.ts";
import { type Channel, PATIENCE_MS, START_LIMIT_MS } from "./platform.ts";
import { RemoteBackground } from "./remote-background.ts";
import { type Link, RemoteCommand } from "./remote-command.ts";

/** The app's side of one runner. */
export class Runner {
  /** Resolves when it has gone, with all that it started. */
  readonly ended: Promise<void>;
  readonly #ready = Promise.withResolvers<void>();
  readonly #lost = Promise.withResolvers<string>();
  readonly #commands = new Map<number, RemoteCommand>();
  readonly #backgrounds = new Map<number, RemoteBackground>();
  readonly #link: Link = { send: (request) => this.#send(request), lose: (reason) => this.#lose(reason) };
  #channel: Channel | undefined;
  #state: "starting" | "serving" | "stale" | "ending" = "starting";
  #users = 0;
  #lastId = 0;
  #idleTimer: Timer | undefined;

  constructor(
    starting: Promise<Channel>,
    private readonly idleMs: number,
  ) {
    this.#ready.promise.catch(() => {});
    this.ended = this.#live(starting);
  }

  get takesCommands(): boolean {
    return this.#state === "starting" || this.#state === "serving";
  }

  /** "stale" means that nothing ran, and that a new runner is needed. A runner that is still starting never says so. */
  async run(options: RunOptions): Promise<RunResult | "stale"> {
    const id = ++this.#lastId;
    const wasServing = this.#state === "serving";
    this.#users++;
    clearInterval(this.#idleTimer);
    try {
      if (!wasServing) await unlessAborted(this.#ready.promise, options.signal);
      options.signal.throwIfAborted();
      if (wasServing && this.#channel?.isStale?.()) this.#state = "stale";
      if (this.#state === "ending" || (wasServing && this.#state === "stale")) return "stale";
      return await capturing(options, (streamed) =>
        this.#commands.getOrInsert(id, new RemoteCommand(id, streamed, this.#link)).run(),
      );
    } finally {
      this.#commands.delete(id);
      if (--this.#users === 0) this.#watchIdleness();
    }
  }

  /** What commands left behind gets SIGTERM and some time first. */
  async stop(): Promise<void> {
    if (this.#state === "serving" || this.#state === "stale") {
      this.#state = "ending";
      this.#send({ type: "stop" });
      await settlesWithin(this.ended, PATIENCE_MS);
    }
    this.#lose("The sandbox has stopped.");
    await this.ended;
  }

  #watchIdleness(): void {
    if (this.#state === "ending") return;
    const ask = (): void => this.#send({ type: "report-idle" });
    if (this.#state === "stale") ask();
    this.#idleTimer = setInterval(ask, this.idleMs).unref();
  }

  #send(request: Request): void {
    if (this.#channel) void send(this.#channel.input, request);
  }

  #lose(reason: string): void {
    this.#state = "ending";
    this.#lost.resolve(reason);
  }

  async #live(starting: Promise<Channel>): Promise<void> {
    const slow = setTimeout(
      () => this.#state === "starting" && this.#lose("It took too long."),
      START_LIMIT_MS,
    ).unref();
    const lose = (error: unknown): void => this.#lose(messageOf(error));
    const channel = await starting.catch(lose);
    this.#channel = channel ?? undefined;
    const listening = channel && this.#listen(channel).catch(lose);
    const reason = await this.#lost.promise;
    clearTimeout(slow);
    clearInterval(this.#idleTimer);
    this.#channel = undefined;
    await channel?.kill().catch((error: unknown) => log.warn(`Cannot end confined commands: ${messageOf(error)}`));
    if (listening) await settlesWithin(listening, PATIENCE_MS);
    await channel?.close();
    for (const background of this.#backgrounds.values()) background.noteEnded();

    this.#ready.reject(new Failure("no_sandbox", `The sandbox could not start, so nothing was run. ${reason}`));
    const message = `The process that runs confined commands was lost, and what it had started was ended. ${reason}`;
    for (const command of this.#commands.values()) command.fail(new Failure("runner_lost", message));
  }

  async #listen({ output }: Channel): Promise<void> {
    for await (const line of linesOf(output)) {
      const reply = checkJson(replySchema, line);
      if (!reply.ok) throw new Error("It said something that makes no sense.");
      this.#hear(reply.value);
    }
    this.#lose("It ended without a word; a command may have killed it.");
  }

  #leftRunning(id: number): void {
    const command = this.#commands.get(id);
    if (!command || this.#backgrounds.has(id)) return;
    const background = new RemoteBackground(id, this.#link);
    this.#backgrounds.set(id, background);
    command.options.onBackground?.(background);
  }

  #hear(reply: Reply): void {
    if (reply.type === "background") this.#leftRunning(reply.id);
    else if (reply.type === "background-ended") {
      this.#backgrounds.get(reply.id)?.noteEnded();
      this.#backgrounds.delete(reply.id);
    } else if ("id" in reply) this.#commands.get(reply.id)?.hear(reply);
    else if (reply.type === "idle") {
      if (this.#users === 0) this.#lose("It was idle.");
    } else if (this.#state !== "starting") throw new Error("It spoke out of turn.");
    else if (reply.type === "unconfined") this.#lose(reply.reason);
    else {
      this.#state = "serving";
      this.#ready.resolve();
    }
  }
}
