import { constants } from "node:os";
import { runForOwner } from "../../api/owner-run.ts";
import { codeOf } from "../../base/failure.ts";
import type { RunPayload } from "../../exec/outcome.ts";
import type { Variables } from "../../policy/environment.ts";
import { signalNumber } from "../../process/signal-names.ts";
import { refuseAlteredDirectory } from "../encoding.ts";
import { cwdFlag, integerFlag, usageError } from "../grammar/arguments.ts";
import { command, LAUNCH_FLAG, option, RUN_FLAGS } from "../grammar/command.ts";
import { jsonLine, printFailure, relay, warn } from "../output.ts";

/** The statuses that env(1) and timeout(1) use, so that they stand apart from the command's own. */
const OUR_FAILURE = 125;
const REFUSED = 126;
const NOT_FOUND = 127;
const SIGNALLED = 128;

function variablesOf(assignments: readonly string[]): Variables {
  const requested: Variables = {};
  for (const assignment of assignments) {
    const equals = assignment.indexOf("=");
    if (equals < 1) throw usageError("--env takes NAME=VALUE.");
    requested[assignment.slice(0, equals)] = assignment.slice(equals + 1);
  }
  return requested;
}

function statusOf({ exitCode, signal, launchError }: RunPayload): number {
  if (launchError) return launchError === "ENOENT" ? NOT_FOUND : REFUSED;
  return exitCode ?? SIGNALLED + (signalNumber(signal ?? "") ?? 0);
}

export default command({
  description: "Run a command in the app, under its policy and with its permissions",
  examples: ["exec -- git status", "exec --cwd ~/project --env CI=1 --timeout 60000 -- make test"],
  rest: "the command",
  args: {
    ...RUN_FLAGS,
    env: { type: "string", repeatable: true, valueHint: "NAME=VALUE", description: "Set a variable" },
    timeout: option("ms", "End the command after this long"),
    stdin: { type: "boolean", description: "Pass standard input on to it" },
    confined: { type: "boolean", description: "Run it in the sandbox, as an agent's command" },
    ...LAUNCH_FLAG,
  },
  exitCodeOf: (code) => (code === "refused" ? REFUSED : OUR_FAILURE),
  async run({ args, rest, json, profile, env, binary }) {
    if (rest.length === 0) throw usageError('Put the command after "--".');
    const cwd = cwdFlag(args.cwd);
    refuseAlteredDirectory(args.cwd || ".", cwd);
    const fields = {
      command: rest,
      cwd,
      env: variablesOf(args.env),
      agentId: args.agent,
      sessionKey: "cli",
      runAs: args.confined ? ("confined" as const) : ("owner" as const),
      timeoutMs: integerFlag("timeout", args.timeout, 0, Number.MAX_SAFE_INTEGER),
    };
    let payload: RunPayload;
    try {
      payload = await runForOwner({ profile, env }, fields, args.launch === true, {
        onOutput: json ? undefined : relay,
        input: args.stdin ? () => Bun.stdin.stream() : undefined,
        // With --json, stderr holds only a failure's JSON.
        onWait: json
          ? undefined
          : () => warn(`${binary}: Waiting for an answer. See the prompt, or "openclaw-mac approvals".`),
      });
    } catch (error) {
      if (codeOf(error) === "EPIPE") return SIGNALLED + constants.signals.SIGPIPE;
      throw error;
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
