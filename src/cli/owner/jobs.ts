import * as z from "zod/mini";
import { admin } from "../../api/admin.ts";
import { type JobEnd, jobEndSchema, jobOutputSchema, jobSchema } from "../../api/jobs-wire.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf } from "../../base/failure.ts";
import { checkJson } from "../../base/schema.ts";
import type { OutputStream } from "../../process/run.ts";
import { command, type Group } from "../grammar/command.ts";
import { header, isTerminal, jsonLine, printTable, relay, warn } from "../output.ts";

const ID = { type: "positional", required: true, description: 'A job\'s id, from "jobs list"' } as const;

function elapsedSince(time: string): string {
  const seconds = Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m${seconds % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

function describeEnd({ id, state, exitCode, signal }: JobEnd): string {
  const endings = {
    exited: signal ? `was ended by ${signal}` : `exited with status ${exitCode}`,
    "timed-out": "timed out",
    cancelled: "was cancelled",
    interrupted: "was cut short: its caller left, or the app was paused or stopped",
  };
  return `Job ${id} ${endings[state]}.`;
}

/** A pipe gets the bytes as they are. On a terminal, what an agent's command prints stays text. */
function printerTo(stream: OutputStream): (bytes: Uint8Array) => Promise<void> {
  // `relay` reports a closed pipe; unheard, the stream's own error would end the process first.
  process[stream].on("error", () => {});
  if (!isTerminal(process[stream].fd)) return (bytes) => relay(stream, bytes);
  const decoder = new TextDecoder();
  return (bytes) => {
    const text = decoder.decode(bytes, { stream: true }).replace(/\r\n?/g, "\n");
    return relay(stream, text.replace(/[^\n\t]+/g, escapeForDisplay));
  };
}

const list = command({
  description: "Show the commands that the app is running",
  examples: ["jobs", "jobs list --json"],
  async run(context) {
    const jobs = await admin(context, { operation: "jobs.list" }, z.array(jobSchema));
    const rows = jobs.map((job) => [job.id, elapsedSince(job.startedAt), job.agent ?? "-", job.cwd, job.command]);
    if (context.json) console.log(jsonLine(jobs));
    else if (jobs.length === 0) warn("No job is running.");
    else printTable([header("ID", "TIME", "AGENT", "DIRECTORY", "COMMAND"), ...rows], context.env);
    return 0;
  },
});

const follow = command({
  description: "Show a job's recent output, then the rest as it comes. Ctrl-C leaves the job running",
  examples: ["jobs follow 3fa85f64"],
  args: { id: ID },
  async run(context) {
    const print = { stdout: printerTo("stdout"), stderr: printerTo("stderr") };
    const onLine = async (line: string): Promise<boolean> => {
      const output = checkJson(jobOutputSchema, line);
      if (!output.ok) return false;
      const { stream, base64, skipped } = output.value;
      if (context.json) await relay("stdout", `${jsonLine(output.value)}\n`);
      else {
        if (skipped > 0) await relay("stderr", `... (${skipped} bytes skipped)\n`);
        await print[stream](Uint8Array.fromBase64(base64));
      }
      return true;
    };
    try {
      const request = { operation: "jobs.follow", id: context.args.id };
      const end = await admin(context, request, jobEndSchema, { onLine, timeoutMs: Number.POSITIVE_INFINITY });
      if (context.json) await relay("stdout", `${jsonLine(end)}\n`);
      else await relay("stderr", `${describeEnd(end)}\n`);
    } catch (error) {
      if (codeOf(error) !== "EPIPE") throw error;
    }
    return 0;
  },
});

const cancel = command({
  description: "End a job and its whole process group",
  examples: ["jobs cancel 3fa85f64"],
  args: { id: ID },
  async run(context) {
    const end = await admin(context, { operation: "jobs.cancel", id: context.args.id }, jobEndSchema);
    console.log(context.json ? jsonLine(end) : describeEnd(end));
    return 0;
  },
});

export default {
  description: "Show, follow and cancel running commands",
  commands: { list, follow, cancel },
  fallback: "list",
} satisfies Group;
