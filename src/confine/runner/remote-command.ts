import type { Ending, OutputStream, Streamed } from "../../process/run.ts";
import { startTimer } from "../../process/timer.ts";
import type { Reply, Request } from "./messages.ts";
import { PATIENCE_MS, START_LIMIT_MS } from "./platform.ts";

export interface Link {
  send(request: Request): void;
  /** Ends the runner, which then fails its commands. */
  lose(reason: string): void;
}

/** The app's side of one command. A runner that misses a deadline is ended, since a command can stop it. */
export class RemoteCommand {
  readonly #outcome = Promise.withResolvers<Ending>();
  readonly #consuming = new Set<OutputStream>();
  readonly #deadlines = new Map<"start" | "timeout" | "cancel" | "abort", () => void>();
  #cancelling: PromiseWithResolvers<boolean> | undefined;
  #feeding: PromiseWithResolvers<boolean> | undefined;
  #interruption: { error: unknown } | undefined;
  #state: "sent" | "started" | "over" = "sent";

  constructor(
    private readonly id: number,
    readonly options: Streamed,
    private readonly link: Link,
  ) {}

  async run(): Promise<Ending> {
    const { argv, argv0, cwd, env, timeoutMs, signal, onInput } = this.options;
    const onAbort = (): void => this.#interrupt(signal.reason);
    signal.addEventListener("abort", onAbort);
    const launch = { argv, argv0, cwd, env, timeoutMs };
    this.link.send({ type: "run", id: this.id, launch, reads: !!onInput });
    this.#expect("start", START_LIMIT_MS);
    let cancelled = false;
    try {
      const outcome = await this.#outcome.promise;
      cancelled = outcome.cancelled === true;
      if (this.#interruption) throw this.#interruption.error;
      return outcome;
    } finally {
      this.#state = "over";
      this.#cancelling ??= Promise.withResolvers();
      this.#cancelling.resolve(cancelled);
      this.#feeding?.resolve(false);
      for (const cancel of this.#deadlines.values()) cancel();
      signal.removeEventListener("abort", onAbort);
    }
  }

  fail(error: unknown): void {
    this.#outcome.reject(this.#interruption ? this.#interruption.error : error);
  }

  /** Throws at a reply that is out of turn. */
  hear(reply: Reply & { id: number }): void {
    if (reply.type !== "failed" && (reply.type === "started") !== (this.#state === "sent"))
      throw new Error("It spoke out of turn.");
    if (reply.type === "started") this.#started();
    else if (reply.type === "output") this.#consume(reply.stream, reply.base64);
    else if (reply.type === "fed") this.#feeding?.resolve(reply.open);
    else if (reply.type === "cancelled") this.#cancelled(reply.inTime);
    else if (reply.type === "failed") this.fail(Object.assign(new Error(reply.message), { code: reply.code }));
    else if (reply.type === "ended") this.#outcome.resolve(reply.result);
  }

  #started(): void {
    this.#state = "started";
    this.#deadlines.get("start")?.();
    if (this.options.timeoutMs) this.#expect("timeout", this.options.timeoutMs);
    this.options.onSpawn?.(() => {
      if (!this.#cancelling) {
        this.#cancelling = Promise.withResolvers();
        this.link.send({ type: "cancel", id: this.id });
        this.#expect("cancel");
      }
      return this.#cancelling.promise;
    });
    this.options.onInput?.((bytes) => this.#feed(bytes));
  }

  async #feed(bytes: Uint8Array): Promise<boolean> {
    if (this.#state === "over") return false;
    this.#feeding?.resolve(false);
    this.#feeding = Promise.withResolvers();
    this.link.send({ type: "input", id: this.id, base64: bytes.toBase64() });
    return this.#feeding.promise;
  }

  #cancelled(inTime: boolean): void {
    this.#deadlines.get("cancel")?.();
    this.#cancelling?.resolve(inTime);
    if (inTime && this.#cancelling) this.#expect("timeout");
  }

  #consume(stream: OutputStream, base64: string): void {
    if (this.#consuming.has(stream)) throw new Error("It sent output that was not asked for.");
    this.#consuming.add(stream);
    this.options.onOutput(stream, Buffer.from(base64, "base64")).then(
      () => {
        this.#consuming.delete(stream);
        this.link.send({ type: "consumed", id: this.id, stream });
      },
      (error: unknown) => this.#interrupt(error),
    );
  }

  #interrupt(error: unknown): void {
    if (this.#interruption || this.#state === "over") return;
    this.#interruption = { error };
    this.link.send({ type: "abort", id: this.id });
    this.#expect("abort");
  }

  #expect(step: "start" | "timeout" | "cancel" | "abort", afterMs = 0): void {
    const missed = (): void => {
      // The result comes after the output, so our own slow reader may be what holds it back.
      if (step === "timeout" && this.#consuming.size > 0) this.#expect(step);
      else this.link.lose("It did not answer in time.");
    };
    this.#deadlines.get(step)?.();
    this.#deadlines.set(step, startTimer(afterMs + PATIENCE_MS, missed));
  }
}
