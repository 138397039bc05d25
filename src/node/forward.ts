import { queryApp, runInApp } from "../api/exec-client.ts";
import { codeOf, messageOf } from "../base/failure.ts";
import type { Runner } from "../commands/system/runner.ts";
import { aboutRun, type Outcome, runErrorOf } from "../exec/outcome.ts";
import { asRefusal } from "../policy/as-refusal.ts";
import type { State } from "../state/state.ts";

export const APP_UNREACHABLE = "macOS app exec host unreachable";

/** Upstream says "unreachable" in all these cases. Here that word promises that nothing ran. */
const FAILURES: Record<string, { phrase: string; unsent?: true }> = {
  unreachable: { phrase: APP_UNREACHABLE, unsent: true },
  path_too_long: { phrase: APP_UNREACHABLE, unsent: true },
  reply_lost: { phrase: "the app's reply was lost" },
  reply_too_large: { phrase: "the app's reply was lost" },
  deadline_passed: { phrase: "the deadline passed without a reply from the app" },
};

function appUnavailable(error: unknown, onUnsent?: (message: string) => void): Outcome<never> {
  const failure = FAILURES[codeOf(error) ?? ""];
  if (!failure) throw error;
  const message = `COMPANION_APP_UNAVAILABLE: ${failure.phrase}\n${messageOf(error)}`;
  if (failure.unsent) onUnsent?.(message);
  return { ok: false, error: { code: "UNAVAILABLE", reason: "companion-unavailable", message } };
}

export const forwardingToApp = ({ approvals, settings, audit }: State): Runner => ({
  async run(fields, request, { signal, source, takeTurn }) {
    const socket = await approvals.socket(signal);
    const promptSeconds = settings.current()["approvals.timeoutSeconds"];
    return runInApp(fields, { socket, promptSeconds, signal, takeTurn }).catch((error: unknown) =>
      appUnavailable(error, (message) => audit.refused(aboutRun(request, source), message)),
    );
  },
  answer: (query, signal) =>
    approvals.socket(signal).then(
      (socket) => queryApp(query, socket, signal).catch(appUnavailable),
      (error: unknown) => ({ ok: false, error: runErrorOf(asRefusal(error)) }),
    ),
});
