import * as z from "zod/mini";
import { Failure } from "../../base/failure.ts";
import type { Judge } from "../../exec/judge.ts";
import {
  aboutRun,
  launchFailure,
  type RunError,
  type RunOutcome,
  type RunPayload,
  runErrorOf,
} from "../../exec/outcome.ts";
import { asRefusal } from "../../policy/as-refusal.ts";
import { type RunFields, type RunRequest, runFieldsSchema } from "../../policy/request.ts";
import { type Call, type Command, command } from "../command.ts";
import { inSkillFolder } from "../hosted/skill-places.ts";
import { commonFields, invalidRunRecord, type Runner, readNodeRequest, skillBinsFor } from "./runner.ts";

const MAX_EVENT_OUTPUT = 20_000;
const EVENT_REASONS = [
  "security=deny",
  "allowlist-miss",
  "cwd-unavailable",
  "permission:screenRecording",
  "companion-unavailable",
];

const runSchema = z.object({
  ...z.omit(runFieldsSchema, { policySnapshot: true, skillBins: true, runAs: true }).shape,
  ...commonFields,
  approved: z.nullish(z.boolean()),
  suppressNotifyOnExit: z.nullish(z.boolean()),
});

/** Upstream's node words a few refusals differently from its app, and the Gateway's side knows the node's. */
function asNodeOutcome(error: RunError, cwd: string | undefined): RunOutcome {
  const refused = (reason: string, message = error.message): RunOutcome => ({
    ok: false,
    error: { ...error, reason, message },
  });
  switch (error.refusal) {
    case "cwd-missing": {
      const payload = launchFailure("ENOENT");
      const missing = `node exec working directory does not exist on the node host: ${cwd} (os reported: ${payload.error})`;
      return { ok: true, payload: { ...payload, error: missing } };
    }
    case "auto-review":
      return refused("approval-state-write-failed", "SYSTEM_RUN_DENIED: approval state could not be persisted");
    case "store-unavailable":
      return refused("approval-state-write-failed");
    case "cwd-unbound":
      return refused("approval-required");
    default:
      return refused(EVENT_REASONS.find((reason) => reason === error.reason) ?? "approval-required");
  }
}

function eventOutput({ stdout, stderr, error }: RunPayload): string {
  const joined = [stdout, stderr, error].filter(Boolean).join("\n");
  const output = joined.trim() || joined;
  return output.length > MAX_EVENT_OUTPUT
    ? `... (truncated) ${output.slice(-MAX_EVENT_OUTPUT).toWellFormed()}`
    : output;
}

export function run(runner: Runner, judge: Judge): Command {
  async function attempt(fields: RunFields, request: RunRequest, call: Call): Promise<RunOutcome> {
    const { signal, source, takeTurn } = call;
    try {
      const skillBins = await skillBinsFor(request, judge, call);
      return await runner.run({ ...fields, skillBins }, { ...request, skillBins }, { signal, source, takeTurn });
    } catch (error) {
      // A cancelled call may have reached the app, which records it.
      if (!signal.aborted) judge.state.audit.refused(aboutRun(request, source), asRefusal(error));
      return { ok: false, error: runErrorOf(asRefusal(error)) };
    }
  }

  return command({
    name: "system.run",
    effect: "runs",
    schema: runSchema,
    refusalRecord: invalidRunRecord,
    async run(params, call) {
      const { approved, suppressNotifyOnExit, ...given } = inSkillFolder(params, call.nodeId, judge.state);
      const decided = given.approvalDecision === "allow-always" || given.approvalDecision === "allow-once";
      const fields: RunFields = {
        ...given,
        approvalDecision: decided ? given.approvalDecision : approved ? "allow-once" : undefined,
        runId: given.runId?.trim() || crypto.randomUUID(),
      };
      const request = readNodeRequest(fields);
      const answer = await attempt(fields, request, call);
      call.signal.throwIfAborted();

      const { sessionKey = "node", runId } = request;
      const about = { sessionKey, runId, host: "node", command: request.command.text };
      const emit = (event: string, details: object): Promise<void> =>
        call.client.emit(event, { ...about, ...details, suppressNotifyOnExit: suppressNotifyOnExit === true });
      // A denial would tell the agent that nothing ran.
      if (!answer.ok && (answer.error.reason === "cancelled" || answer.error.reason === "failed"))
        throw new Failure(
          "UNAVAILABLE",
          `${answer.error.message}\nThe command may have run: check before you repeat it.`,
        );
      const outcome = answer.ok ? answer : asNodeOutcome(answer.error, request.cwd);
      if (!outcome.ok) {
        const { reason, message } = outcome.error;
        // A failed result makes the Gateway forget the run, so only this event has to arrive first.
        await emit("exec.denied", { reason });
        throw new Failure(reason === "companion-unavailable" ? "UNAVAILABLE" : "SYSTEM_RUN_DENIED", message);
      }
      const { exitCode, timedOut, success, stdout, stderr, error = null } = outcome.payload;
      void emit("exec.finished", { exitCode, timedOut, success, output: eventOutput(outcome.payload) });
      return { exitCode, timedOut, success, stdout, stderr, error };
    },
  });
}
