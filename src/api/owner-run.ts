import { Failure, relayed } from "../base/failure.ts";
import type { RunError, RunPayload } from "../exec/outcome.ts";
import { asRefusal } from "../policy/as-refusal.ts";
import { filterOverrides, isBlockedOverride, type Variables } from "../policy/environment.ts";
import { Refusal } from "../policy/refusal.ts";
import type { RunFields } from "../policy/request.ts";
import { parseCommand } from "../shell/command.ts";
import { State } from "../state/state.ts";
import { type ExecCall, runInApp } from "./exec-client.ts";
import { type Caller, withApp } from "./launch.ts";

/** The app drops some variables in silence. A person who typed one is told instead. */
function checkVariables(requested: Variables, startsShell: boolean): void {
  const { blocked, invalid, unfitForShell } = filterOverrides(requested, startsShell);
  const filtered = [...blocked, ...invalid];
  if (filtered.length > 0) throw new Failure("usage", `Policy does not let a request set ${filtered.join(", ")}.`);
  if (unfitForShell.length > 0) {
    throw new Failure(
      "usage",
      `A shell takes only terminal and locale variables, not ${unfitForShell.join(", ")}. Set them in its command text.`,
    );
  }
}

function failureOf({ code, reason, refusal, message, detail }: RunError, assigned: readonly string[]): Failure {
  const text = detail && !message.includes(detail) ? `${message}\n${detail}` : message;
  const ours = reason === "cwd-unavailable" || reason === "cancelled" || refusal === "store-unavailable";
  // Upstream calls it an invalid request when a command line sets a blocked variable.
  const refused = refusal ? !ours : code === "INVALID_REQUEST" && assigned.some(isBlockedOverride);
  return refused ? new Failure("refused", text) : relayed(reason ?? code, text);
}

/** Has the app run a command that a person typed. Whatever policy does not allow fails as "refused". */
export async function runForOwner(
  caller: Caller,
  fields: RunFields & { command: string[]; env: Variables },
  launch: boolean,
  streams: Pick<ExecCall, "onOutput" | "onWait" | "input">,
): Promise<RunPayload> {
  const { startsShell, assigned } = parseCommand(fields.command, process.platform);
  checkVariables(fields.env, startsShell);
  using state = new State(caller.profile, caller.env);
  try {
    const promptSeconds = state.settings.current()["approvals.timeoutSeconds"];
    const outcome = await withApp(caller, { launch }, async () =>
      runInApp(fields, { socket: await state.approvals.socket(), promptSeconds, ...streams }),
    );
    if (outcome.ok) return outcome.payload;
    throw failureOf(outcome.error, assigned);
  } catch (cause) {
    const error = asRefusal(cause);
    throw error instanceof Refusal && error.code === "security-deny" ? new Failure("refused", error.message) : cause;
  }
}
