import * as z from "zod/mini";
import { Failure } from "../../base/failure.ts";
import { aboutRun, type Caller, launchFailure } from "../../exec/executor.ts";
import { asRefusal, type Judge } from "../../exec/judge.ts";
import { type RunError, type RunOutcome, type RunPayload, runErrorOf } from "../../exec/outcome.ts";
import { Preparer } from "../../exec/prepare.ts";
import { filterOverrides, rejectionOf } from "../../policy/environment.ts";
import { Refusal } from "../../policy/refusal.ts";
import {
  invalidRequest,
  type RunFields,
  type RunRequest,
  readRunRequest,
  runFieldsSchema,
} from "../../policy/request.ts";
import { type Invocation, type NodeCommand, nodeCommand } from "../command.ts";
import { SkillBins } from "./skill-bins.ts";

/** The one failure to forward that promises that nothing ran. */
export const APP_UNREACHABLE = "macOS app exec host unreachable";

const MAX_EVENT_OUTPUT = 20_000;
const EVENT_REASONS = [
  "security=deny",
  "allowlist-miss",
  "cwd-unavailable",
  "permission:screenRecording",
  "companion-unavailable",
];

/** Whoever judges and runs the command: the app behind its socket, or this process. */
export type Runner = (fields: RunFields, request: RunRequest, caller: Caller) => Promise<RunOutcome>;

const commonFields = {
  ...z.pick(runFieldsSchema, { rawCommand: true, cwd: true, env: true, agentId: true, sessionKey: true }).shape,
  command: z.catch(z.array(z.coerce.string()), []),
};

const runSchema = z.object({
  ...z.omit(runFieldsSchema, { policySnapshot: true, skillBins: true }).shape,
  ...commonFields,
  approved: z.nullish(z.boolean()),
  suppressNotifyOnExit: z.nullish(z.boolean()),
});

const prepareSchema = z.object({
  ...commonFields,
  security: z.nullish(z.string()),
  ask: z.nullish(z.string()),
  strictInlineEval: z.nullish(z.boolean()),
});

/** Unlike the app, which drops a filtered variable, a node refuses the request. */
function readNodeRequest(fields: RunFields): RunRequest {
  const request = readRunRequest(fields, { approvalNeedsPlan: true });
  const rejection = rejectionOf(filterOverrides(request.env, request.command.startsShell));
  if (rejection) throw invalidRequest(rejection);
  return request;
}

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

/** `system.run` and `system.run.prepare`. Without `hasOwner`, nobody on this machine can be asked. */
export function runCommands(judge: Judge, runner: Runner, hasOwner: boolean): NodeCommand[] {
  const preparer = new Preparer(judge, hasOwner);
  const skillBins = new SkillBins(judge);

  async function attempt(fields: RunFields, request: RunRequest, invocation: Invocation): Promise<RunOutcome> {
    const { signal, source = { origin: "node-host" } } = invocation;
    const refused = (error: unknown): void => judge.state.audit.refused(aboutRun(request, source), error);
    try {
      const skills = { skillBins: await skillBins.trustedBy(request.agentId, invocation) };
      preparer.checkAgainstPrepared(request);
      const outcome = await runner({ ...fields, ...skills }, { ...request, ...skills }, { signal, source });
      if (!outcome.ok && outcome.error.message.includes(APP_UNREACHABLE)) refused(outcome.error.message);
      return outcome;
    } catch (error) {
      // A cancelled call may have reached the app, which records it.
      if (!signal.aborted) refused(asRefusal(error));
      return { ok: false, error: runErrorOf(asRefusal(error)) };
    }
  }

  const run = nodeCommand("system.run", "system", runSchema, async (params, invocation) => {
    const { approved, suppressNotifyOnExit, ...given } = params;
    const decided = given.approvalDecision === "allow-always" || given.approvalDecision === "allow-once";
    const fields: RunFields = {
      ...given,
      approvalDecision: decided ? given.approvalDecision : approved ? "allow-once" : undefined,
      runId: given.runId?.trim() || crypto.randomUUID(),
    };
    const request = readNodeRequest(fields);
    const answer = await attempt(fields, request, invocation);
    invocation.signal.throwIfAborted();

    const emit = (event: string, details: object): Promise<unknown> => {
      const context = {
        sessionKey: request.sessionKey ?? "node",
        runId: request.runId,
        host: "node",
        command: request.command.text,
      };
      const payloadJSON = JSON.stringify({
        ...context,
        ...details,
        suppressNotifyOnExit: suppressNotifyOnExit === true,
      });
      return invocation.connection.request("node.event", { event, payloadJSON }).catch(() => {});
    };
    // A denial would tell the agent that nothing ran.
    if (!answer.ok && answer.error.reason === "cancelled")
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
  });

  const prepare = nodeCommand("system.run.prepare", "system", prepareSchema, (params, { signal }) =>
    preparer.prepare(readNodeRequest(params), params, signal).catch((cause: unknown) => {
      const error = asRefusal(cause);
      throw error instanceof Refusal ? new Failure("INVALID_REQUEST", error.message, { cause: error }) : error;
    }),
  );

  return [run, prepare];
}
