import type { JobEnd } from "../../api/admin-wire.ts";
import { callApp } from "../../api/operation-client.ts";
import type { ItemOf } from "../../api/operations.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf } from "../../base/failure.ts";
import type { OutputStream } from "../../process/run.ts";
import { command, type Group } from "../grammar/command.ts";
import { formatDuration } from "../grammar/duration.ts";
import { isTerminal, jsonLine, printList, printResult, relay } from "../output.ts";

const ID = { type: "positional", required: true, description: 'A job\'s id, from "jobs list"' } as const;

function describeEnd({ id, state, exitCode, signal }: JobEnd): string {
  const endings = {
    exited: signal ? `was ended by ${signal}` : exitCode == null ? "has ended" : `exited with status ${exitCode}`,
    "timed-out": "timed out",
    cancelled: "was cancelled",
    interrupted: "was cut short: its caller left, or the app was paused or stopped",
  };
  return `Job ${id} ${endings[state]}.`;
}

/** A pipe gets the bytes as they are. On a terminal, what an agent's command prints stays text. */
function printerTo(stream: OutputStream): (bytes: Uint8Array) => Promise<void> {
  if (!isTerminal(process[stream].fd)) return (bytes) => relay(stream, bytes);
  const decoder = new TextDecoder();
  return (bytes) => {
    const text = decoder.decode(bytes, { stream: true }).replace(/\r\n?/g, "\n");
    return relay(stream, text.replace(/[^\n\t]+/g, escapeForDisplay));
  };
}

const list = command({
  description: "Show the commands that run, and the servers that they left in the background",
  examples: ["jobs", "jobs list --json"],
  async run(context) {
    const jobs = await callApp(context, "jobs.list", {});
    const age = (time: string): string => formatDuration(Date.now() - Date.parse(time));
    const rows = jobs.map((job) => [
      job.id,
      age(job.startedAt),
      job.agent ?? "-",
      job.cwd,
      job.command,
      ...(["background", "confined"] as const).filter((trait) => job[trait]).map((trait) => `(${trait})`),
    ]);
    printList(context, jobs, ["ID", "TIME", "AGENT", "DIRECTORY", "COMMAND"], rows, "No job is running.");
  },
});

const follow = command({
  description: "Show a job's recent output, then the rest as it comes. Ctrl-C leaves the job running",
  examples: ["jobs follow 3fa85f64"],
  args: { id: ID },
  async run(context) {
    const print = { stdout: printerTo("stdout"), stderr: printerTo("stderr") };
    const onItem = async (output: ItemOf<"jobs.follow">): Promise<void> => {
      if (context.json) return relay("stdout", `${jsonLine(output)}\n`);
      if (output.skipped > 0) await relay("stderr", `... (${output.skipped} bytes skipped)\n`);
      await print[output.stream](Uint8Array.fromBase64(output.base64));
    };
    try {
      const end = await callApp(context, "jobs.follow", { id: context.args.id }, { onItem, timeoutMs: Infinity });
      if (context.json) await relay("stdout", `${jsonLine(end)}\n`);
      else await relay("stderr", `${describeEnd(end)}\n`);
    } catch (error) {
      if (codeOf(error) !== "EPIPE") throw error;
    }
  },
});

const cancel = command({
  description: "End a job and all that it started",
  examples: ["jobs cancel 3fa85f64"],
  args: { id: ID },
  async run(context) {
    const end = await callApp(context, "jobs.cancel", { id: context.args.id });
    printResult(context, end, [[describeEnd(end)]]);
  },
});

export default {
  description: "Show, follow and cancel running commands",
  commands: { list, follow, cancel },
  fallback: "list",
} satisfies Group;
