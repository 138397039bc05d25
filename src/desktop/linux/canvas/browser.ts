import { rmSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../../base/failure.ts";
import { Capture } from "../../../process/capture.ts";
import { type Supervised, spawnSupervised } from "../../../process/supervisor.ts";
import { settlesWithin, unlessAborted } from "../../../process/timer.ts";
import { writePrivateFile } from "../../../state/files/text.ts";
import type { Environment } from "../../../state/profile.ts";

const REPLY_TIMEOUT_MS = 30_000;
const QUIT_TIMEOUT_MS = 3000;
/** Chromium speaks its debugging protocol on descriptors 3 and 4. It quits when they close. */
const ON_DEBUGGING_PIPE = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null';
/** Chromium refuses to dial this port, which stops those of its services that have no switch. */
const NOWHERE = "http://127.0.0.1:1/";
const FLAGS = [
  "--remote-debugging-pipe",
  "--no-first-run",
  "--no-default-browser-check",
  "--password-store=basic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-domain-reliability",
  "--disable-breakpad",
  "--disable-extensions",
  "--disable-sync",
  "--no-pings",
  "--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,NetworkTimeServiceQuerying",
  `--gaia-url=${NOWHERE}`,
  `--gcm-checkin-url=${NOWHERE}`,
  `--component-updater=url-source=${NOWHERE}`,
  "--deny-permission-prompts",
  // The sandbox refuses to start as root. The second flag removes the banner about the first.
  ...(process.getuid?.() === 0 ? ["--no-sandbox", "--test-type"] : []),
];
/** 2 means never connect ahead of a request. */
const PREFERENCES = { net: { network_prediction_options: 2 } };

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

/** One Chromium with a throw-away profile, and the DevTools protocol to it. */
export class Browser {
  running = true;
  private readonly ended: Promise<void>;
  private readonly child: Supervised<"pipe", "pipe", "pipe">;
  private readonly waiting = new Map<number, PromiseWithResolvers<unknown>>();
  private readonly listeners = new Map<string, (params: never) => void>();
  private lastId = 0;

  constructor(program: string, flags: string[], profileDir: string, env: Environment) {
    const removeProfile = (): void => rmSync(profileDir, { recursive: true, force: true });
    removeProfile();
    writePrivateFile(join(profileDir, "Default/Preferences"), JSON.stringify(PREFERENCES));
    const argv = ["/bin/sh", "-c", ON_DEBUGGING_PIPE, "sh", program, ...FLAGS, `--user-data-dir=${profileDir}`];
    const streams = { stdin: "pipe", stdout: "pipe", stderr: "pipe" } as const;
    this.child = spawnSupervised([...argv, ...flags], { env, graceMs: QUIT_TIMEOUT_MS, ...streams });
    const complaints = new Capture();
    this.child.stderr.pipeTo(new WritableStream({ write: (bytes) => complaints.add(bytes) })).catch(() => {});
    this.ended = Promise.race([this.read(), this.child.exited])
      .catch(() => {})
      .then(async () => {
        this.running = false;
        await this.child.stop();
        const words = complaints
          .text()
          .trim()
          .split("\n")
          .at(-1)
          ?.replace(/\w+:\/\/\S+/g, "(URL)");
        const failure = new Failure("browser_ended", `The canvas window closed. ${words}`);
        for (const reply of this.waiting.values()) reply.reject(failure);
        removeProfile();
      });
  }

  /** Each event has one listener, the latest. */
  on<Params>(event: string, listener: (params: Params) => void): void {
    this.listeners.set(event, listener);
  }

  send<Result>(method: string, params: object = {}, sessionId?: string, signal?: AbortSignal): Promise<Result> {
    return this.expect(method, signal, (id, { reject }) => {
      const written = this.child.stdin.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
      Promise.all([written, this.child.stdin.flush()]).catch(reject);
    });
  }

  /** Waits for something else under the limits of a request: its time, its signal and the browser's life. */
  within<Result>(what: string, awaited: Promise<Result>, signal: AbortSignal): Promise<Result> {
    return this.expect(what, signal, (_id, { resolve, reject }) => void awaited.then(resolve, reject));
  }

  async stop(): Promise<void> {
    // Asked to quit, it removes its files in /tmp; a signal leaves them.
    this.send("Browser.close").catch(() => {});
    if (!(await settlesWithin(this.ended, QUIT_TIMEOUT_MS))) await this.child.stop();
    await this.ended;
  }

  private async expect<Result>(
    what: string,
    signal: AbortSignal | undefined,
    begin: (id: number, reply: PromiseWithResolvers<unknown>) => void,
  ): Promise<Result> {
    signal?.throwIfAborted();
    if (!this.running) throw new Failure("browser_ended", "The canvas window closed.");
    const id = ++this.lastId;
    const reply = Promise.withResolvers<unknown>();
    const late = (): void => reply.reject(new Failure("browser_timeout", `Chromium did not finish ${what}.`));
    const timer = setTimeout(late, REPLY_TIMEOUT_MS);
    this.waiting.set(id, reply);
    try {
      begin(id, reply);
      return (await (signal ? unlessAborted(reply.promise, signal) : reply.promise)) as Result;
    } finally {
      clearTimeout(timer);
      this.waiting.delete(id);
    }
  }

  private async read(): Promise<void> {
    let partial = "";
    for await (const text of this.child.stdout.pipeThrough(new TextDecoderStream())) {
      const [first = "", ...rest] = text.split("\0");
      partial += first;
      for (const next of rest) {
        this.receive(JSON.parse(partial));
        partial = next;
      }
    }
  }

  private receive({ id, method = "", params, result, error }: Message): void {
    if (id === undefined) this.listeners.get(method)?.(params as never);
    else if (error) this.waiting.get(id)?.reject(new Failure("browser_refused", `Chromium: ${error.message}`));
    else this.waiting.get(id)?.resolve(result);
  }
}
