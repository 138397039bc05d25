// The runner: a confined process that runs commands for the app.
import { codeOf, messageOf } from "../../base/failure.ts";
import { Queue } from "../../base/queue.ts";
import type { Feed } from "../../process/input-pipe.ts";
import { type OutputStream, streamCommand } from "../../process/run.ts";
import { type Background, endBackground, hasBackground } from "../../process/session.ts";
import { linesOf, MAX_ERROR_LENGTH, send } from "./lines.ts";
import type { Reply, Request } from "./messages.ts";
import type { Inside } from "./platform.ts";

interface Running {
  abort: AbortController;
  cancel?: () => Promise<boolean>;
  feed?: Feed;
  consumed: { [Stream in OutputStream]?: () => void };
  finished?: Promise<void>;
}

/** `sandbox-exec` has confined us already, and our watchdog ends the sessions when we exit. */
const SEATBELT: Inside = { hasBackground, endBackground, killAll: async () => {} };

const wordsOf = (error: unknown): string => messageOf(error).slice(0, MAX_ERROR_LENGTH);

/** Resolves when the app says to stop, or has gone. */
export async function serve(): Promise<void> {
  const output = Bun.stdout.writer();
  const tell = (reply: Reply): Promise<void> => send(output, reply);
  const lines = linesOf(Bun.stdin.stream());
  let inside = SEATBELT;
  try {
    if (process.platform === "linux")
      inside = (await import("../linux/inside.ts")).confineSelf(JSON.parse((await lines.next()).value));
  } catch (error) {
    return tell({ type: "unconfined", reason: wordsOf(error) });
  }
  void tell({ type: "ready" });

  const commands = new Map<number, Running>();
  // The writer reuses its buffer only once that is empty, which many loud commands would never let it be.
  const chunks = new Queue();
  const backgrounds = new Map<number, Background>();
  async function follow(id: number, background: Background): Promise<void> {
    backgrounds.set(id, background);
    void tell({ type: "background", id });
    await background.ended;
    backgrounds.delete(id);
    await tell({ type: "background-ended", id });
  }

  async function run({ id, launch, reads }: Request & { type: "run" }, command: Running): Promise<void> {
    const onOutput = (stream: OutputStream, bytes: Uint8Array): Promise<void> =>
      new Promise((resolve) => {
        command.consumed[stream] = resolve;
        void chunks.run(() => tell({ type: "output", id, stream, base64: bytes.toBase64() }));
      });
    const onSpawn = (cancel: () => Promise<boolean>): void => {
      command.cancel = cancel;
      void tell({ type: "started", id });
    };
    const onInput = (feed: Feed): void => {
      command.feed = feed;
    };
    const last = await streamCommand({
      ...launch,
      signal: command.abort.signal,
      onSpawn,
      onBackground: (background) => void follow(id, background),
      onOutput,
      ...(reads && { onInput }),
    }).then(
      (result): Reply => ({ type: "ended", id, result }),
      (error: unknown): Reply => ({ type: "failed", id, code: codeOf(error), message: wordsOf(error) }),
    );
    commands.delete(id);
    await tell(last);
  }

  for await (const line of lines) {
    const request = JSON.parse(line) as Request;
    const command = "id" in request ? commands.get(request.id) : undefined;
    switch (request.type) {
      case "run": {
        const started: Running = { abort: new AbortController(), consumed: {} };
        commands.set(request.id, started);
        started.finished = run(request, started);
        break;
      }
      case "consumed":
        command?.consumed[request.stream]?.();
        break;
      case "input":
        void command
          ?.feed?.(Buffer.from(request.base64, "base64"))
          .then((open) => tell({ type: "fed", id: request.id, open }));
        break;
      case "end-background":
        void backgrounds.get(request.id)?.stop();
        break;
      case "cancel":
        void command?.cancel?.().then((inTime) => tell({ type: "cancelled", id: request.id, inTime }));
        break;
      case "abort":
        command?.abort.abort(new Error("The command was ended."));
        break;
      case "report-idle":
        if (commands.size === 0 && !inside.hasBackground()) void tell({ type: "idle" });
        break;
      case "stop":
        for (const { abort } of commands.values()) abort.abort(new Error("The sandbox has stopped."));
        await Promise.all([...commands.values()].map(({ finished }) => finished));
        await inside.endBackground();
        return inside.killAll();
    }
  }
  await inside.killAll();
}
