import type { JobEnd, JobSummary } from "../../api/admin-wire.ts";
import type { Handlers } from "../../api/operation-server.ts";
import { Failure } from "../../base/failure.ts";
import type { RunWatcher } from "../../exec/executor.ts";
import type { RunPayload } from "../../exec/outcome.ts";
import { maskedText } from "../../shell/mask.ts";
import { valuesOf } from "../../shell/word.ts";
import { RecentOutput } from "./output.ts";

/** So that a list of the most jobs there can be fits one reply. */
const MAX_COMMAND_CHARS = 2000;

interface Job {
  summary: JobSummary;
  output: RecentOutput;
  cancel(): Promise<boolean>;
  cancelled: boolean;
  result?: RunPayload;
}

function endOf({ summary: { id, background }, cancelled, result }: Job): JobEnd {
  // The command's own status says nothing of what it left behind.
  if (background) return { id, state: cancelled ? "cancelled" : "exited" };
  if (!result) return { id, state: "interrupted" };
  const state = result.timedOut ? "timed-out" : cancelled ? "cancelled" : "exited";
  return { id, state, exitCode: result.exitCode, signal: result.signal };
}

/** The commands that the app is running, and what they have left in the background. */
export class Jobs {
  private readonly running = new Map<string, Job>();

  readonly watch: RunWatcher = ({ request, launch, cancel }) => {
    const id = this.newId();
    const summary = {
      id,
      command: maskedText(valuesOf(request.command.words), MAX_COMMAND_CHARS, "..."),
      cwd: launch.cwd,
      confined: launch.confined,
      background: false,
      agent: request.agentName,
      session: request.sessionKey,
      startedAt: new Date().toISOString(),
    };
    const job: Job = { summary, output: new RecentOutput(), cancel, cancelled: false };
    this.running.set(id, job);
    return {
      output: (stream, bytes) => job.output.add(stream, bytes),
      end: (result, background) => {
        job.result = result;
        const close = (): void => {
          this.running.delete(id);
          job.output.close();
        };
        if (!background) return close();
        summary.background = true;
        job.cancel = () => background.stop().then(() => true);
        void background.ended.then(close);
      },
    };
  };

  readonly operations: Handlers<"jobs.list" | "jobs.follow" | "jobs.cancel"> = {
    "jobs.list": () => Array.from(this.running.values(), ({ summary }) => summary),
    "jobs.follow": async ({ id }, { signal, send }) => {
      const job = this.find(id);
      for await (const { bytes, ...rest } of job.output.follow(signal))
        await send({ ...rest, base64: bytes.toBase64() });
      return endOf(job);
    },
    "jobs.cancel": async ({ id }) => {
      const job = this.find(id);
      // Set first, since a follower may learn of the end before we do.
      job.cancelled = true;
      job.cancelled = await job.cancel();
      if (job.cancelled) return { id, state: "cancelled" };
      throw new Failure("not_found", `Job ${id} has already ended. Its caller is still reading its output.`);
    },
  };

  private find(id: string): Job {
    const job = this.running.get(id);
    if (job) return job;
    throw new Failure("not_found", `No job "${id}" is running; it may have ended. See "openclaw-mac jobs list".`);
  }

  /** Random, so that an id from before a restart does not name another job. */
  private newId(): string {
    const id = crypto.randomUUID().slice(0, 8);
    return this.running.has(id) ? this.newId() : id;
  }
}
