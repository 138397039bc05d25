import { realpathSync } from "node:fs";
import { constants } from "node:os";
import { runInApp } from "../../api/exec-client.ts";
import { withApp } from "../../api/launch.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { asRefusal } from "../../exec/judge.ts";
import type { RunError, RunPayload } from "../../exec/outcome.ts";
import { filterOverrides, type Variables } from "../../policy/environment.ts";
import { Refusal } from "../../policy/refusal.ts";
import { parseCommand } from "../../shell/command.ts";
import { State } from "../../state/state.ts";
import { integerFlag, usageError } from "../grammar/arguments.ts";
import { command, LAUNCH_FLAG } from "../grammar/command.ts";
import { jsonLine, printFailure, relay } from "../output.ts";

const LAUNCH_TIMEOUT_MS = 15_000;
/** As `env` and `timeout` have them, so that they stand apart from the command's own. */
const OUR_FAILURE = 125;
const REFUSED = 126;
const NOT_FOUND = 127;
const SIGNALLED = 128;

function variablesOf(assignments: readonly string[], argv: readonly string[]): Variables {
  const requested: Variables = {};
  for (const assignment of assignments) {
    const equals = assignment.indexOf("=");
    if (equals < 1) throw usageError("--env takes NAME=VALUE.");
    requested[assignment.slice(0, equals)] = assignment.slice(equals + 1);
  }
  const { blocked, invalid, unfitForShell } = filterOverrides(
    requested,
    parseCommand(argv, undefined, process.platform).startsShell,
  );
  const filtered = [...blocked, ...invalid];
  if (filtered.length > 0) throw usageError(`Policy does not let a request set ${filtered.join(", ")}.`);
  if (unfitForShell.length > 0) {
    throw usageError(
      `A shell takes only terminal and locale variables, not ${unfitForShell.join(", ")}. Set them in its command text.`,
    );
  }
  return requested;
}

function directoryOf(cwd = "."): string {
  try {
    return realpathSync(cwd);
  } catch {
    throw new Failure("cwd-unavailable", `The directory ${cwd} does not exist or cannot be entered.`);
  }
}

function failureOf({ code, reason, refusal, message, detail }: RunError): Failure {
  const text = detail && !message.includes(detail) ? `${message}\n${detail}` : message;
  const ours = reason === "cwd-unavailable" || reason === "cancelled" || refusal === "store-unavailable";
  const refused = refusal ? !ours : message.startsWith("SYSTEM_RUN_DENIED");
  return new Failure(refused ? "refused" : (reason ?? code), text);
}

function statusOf({ exitCode, signal, launchError }: RunPayload): number {
  if (launchError) return launchError === "ENOENT" ? NOT_FOUND : REFUSED;
  return exitCode ?? SIGNALLED + (constants.signals[signal as NodeJS.Signals] ?? 0);
}

export default command({
  description: "Run a command in the app, under its policy and with its permissions",
  examples: ["exec -- git status", "exec --cwd ~/project --env CI=1 --timeout 60000 -- make test"],
  rest: "the command",
  args: {
    cwd: { type: "string", valueHint: "dir", description: "The working directory (the current one)" },
    env: { type: "string", repeatable: true, valueHint: "NAME=VALUE", description: "Set a variable" },
    agent: { type: "string", valueHint: "id", default: "main", description: "Whose policy applies" },
    timeout: { type: "string", valueHint: "ms", description: "End the command after this long" },
    ...LAUNCH_FLAG,
  },
  exitCodeOf: (code) => (code === "refused" ? REFUSED : OUR_FAILURE),
  async run({ args, rest, json, profile, env, binary }) {
    if (rest.length === 0) throw usageError('Put the command after "--".');
    const fields = {
      command: rest,
      cwd: directoryOf(args.cwd),
      env: variablesOf(args.env, rest),
      agentId: args.agent,
      sessionKey: "cli",
      timeoutMs: integerFlag("timeout", args.timeout, 0, Number.MAX_SAFE_INTEGER),
    };
    // `relay` reports a closed pipe; unheard, the stream's own error would end the process first.
    if (!json) for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

    using state = new State(profile, env);
    let payload: RunPayload;
    try {
      const promptSeconds = state.settings.current()["approvals.timeoutSeconds"];
      const outcome = await withApp(
        { profile, env, launch: args.launch === true, timeoutMs: LAUNCH_TIMEOUT_MS },
        async () =>
          runInApp(fields, {
            socket: await state.approvals.socket(),
            promptSeconds,
            onOutput: json ? undefined : relay,
          }),
      );
      if (!outcome.ok) throw failureOf(outcome.error);
      payload = outcome.payload;
    } catch (cause) {
      if (codeOf(cause) === "EPIPE") return SIGNALLED + constants.signals.SIGPIPE;
      const error = asRefusal(cause);
      throw error instanceof Refusal && error.code === "security-deny" ? new Failure("refused", error.message) : cause;
    }

    if (json) console.log(jsonLine({ error: null, ...payload }));
    else if (payload.launchError) {
      const problem = payload.launchError === "ENOENT" ? "not found" : `cannot be started (${payload.launchError})`;
      printFailure(binary, false, "launch_failed", `${rest[0]}: ${problem}`);
    } else if (payload.timedOut)
      printFailure(binary, false, "timed_out", `The command was ended after ${args.timeout} ms.`);
    else if (payload.error) printFailure(binary, false, "cancelled", payload.error);
    return statusOf(payload);
  },
});
