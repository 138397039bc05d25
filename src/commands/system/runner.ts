import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import type { Judge } from "../../exec/judge.ts";
import type { Outcome, Query, RunOutcome } from "../../exec/outcome.ts";
import { filterOverrides, rejectionOf } from "../../policy/environment.ts";
import {
  invalidRequest,
  type RunFields,
  type RunRequest,
  readRunRequest,
  runFieldsSchema,
} from "../../policy/request.ts";
import type { Call, Command } from "../command.ts";

/** Whoever finds, prepares, judges and runs commands: the app behind its socket, or this process. */
export interface Runner {
  run(
    fields: RunFields,
    request: RunRequest,
    caller: Pick<Call, "signal" | "source" | "takeTurn">,
  ): Promise<RunOutcome>;
  answer(query: Query, signal: AbortSignal): Promise<Outcome<unknown>>;
}

export const commonFields = {
  ...z.pick(runFieldsSchema, { rawCommand: true, cwd: true, env: true, agentId: true, sessionKey: true }).shape,
  command: z.catch(z.array(z.coerce.string()), []),
};

/** Unlike the app, which drops a filtered variable, a node refuses the request. */
export function readNodeRequest(fields: RunFields): RunRequest {
  const request = readRunRequest(fields, { approvalNeedsPlan: true });
  const rejection = rejectionOf(filterOverrides(request.env, request.command.startsShell));
  if (rejection) throw invalidRequest(rejection);
  return request;
}

/** The programs of the Gateway's skills, if the agent's policy trusts them. */
export async function skillBinsFor({ agentId }: RunRequest, judge: Judge, { client, signal }: Call): Promise<string[]> {
  const { document } = await judge.state.approvals.read(signal);
  return judge.policy(document, agentId).autoAllowSkills.value ? client.skillBins(signal) : [];
}

/** The `cause` of its failure is the reason for the audit. */
export async function answerOf(runner: Runner, query: Query, signal: AbortSignal): Promise<unknown> {
  const outcome = await runner.answer(query, signal);
  if (outcome.ok) return outcome.payload;
  const { code, message, reason, refusal, detail = message } = outcome.error;
  if (refusal && refusal !== "cancelled")
    throw new Failure("INVALID_REQUEST", message, { cause: `${refusal}: ${detail}` });
  if (reason === "companion-unavailable") throw new Failure("UNAVAILABLE", message, { cause: message });
  throw new Failure(code === "INVALID_REQUEST" ? "INVALID_REQUEST" : "UNAVAILABLE", message);
}

/** Any other failure of a run is recorded by whoever judged it. */
export const invalidRunRecord: Command["refusalRecord"] = async ({ command, agentId, sessionKey, cwd }, error) => {
  if (!(error instanceof Error) || (codeOf(error) !== "INVALID_REQUEST" && !error.cause)) return undefined;
  const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
  const argv = Array.isArray(command) ? command.map((word) => textOf(word) ?? "?") : undefined;
  const reason = messageOf(error.cause ?? error);
  return {
    kind: "refusal",
    command: argv,
    agent: textOf(agentId),
    session: textOf(sessionKey),
    cwd: textOf(cwd),
    reason,
  };
};
