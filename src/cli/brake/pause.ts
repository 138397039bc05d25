import { callApp } from "../../api/operation-client.ts";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { foundServerBusy } from "../../ipc/client.ts";
import { BusyLock } from "../../node/busy-lock.ts";
import { storePause } from "../../state/pause.ts";
import type { Profile } from "../../state/profile.ts";
import { State } from "../../state/state.ts";
import { type Context, command } from "../grammar/command.ts";
import { printResult } from "../output.ts";

const SETTLE_TIMEOUT_MS = 15_000;
const CHECK_MS = 10;

async function appHasFollowed(context: Context, paused: boolean): Promise<void> {
  const answer = await callApp(context, "pause.follow", {}, { timeoutMs: SETTLE_TIMEOUT_MS }).catch(
    (error: unknown) => {
      if (codeOf(error) === "unreachable" && !foundServerBusy(error)) return { paused };
      const problem = `It is stored, but the app has not confirmed it. "openclaw-mac restart" makes sure of it`;
      throw new Failure(
        codeOf(error) === "operation_timeout" ? "operation_timeout" : "operation_failed",
        `${problem}. ${messageOf(error)}`,
      );
    },
  );
  if (answer.paused !== paused)
    throw new Failure(
      "superseded",
      `The app was ${paused ? "resumed" : "paused"} from elsewhere. See "openclaw-mac logs".`,
    );
}

async function nodeHostHasPaused(profile: Profile): Promise<void> {
  const lock = new BusyLock(profile);
  for (const deadline = performance.now() + SETTLE_TIMEOUT_MS; lock.isHeldElsewhere(); await Bun.sleep(CHECK_MS)) {
    if (performance.now() > deadline)
      throw new Failure(
        "operation_timeout",
        "The pause is stored, but the node host has not ended its commands. Stop it.",
      );
  }
}

async function setPause(context: Context, paused: boolean, done: string, already: string): Promise<void> {
  using state = new State(context.profile, context.env);
  const changed = storePause(state, paused, { origin: "cli" });
  await Promise.all([appHasFollowed(context, paused), paused && nodeHostHasPaused(context.profile)]);
  printResult(context, { paused, changed }, [[changed ? done : already]]);
}

export const pause = command({
  description: "End running commands and prompts, and refuse more until resume. It outlasts a restart",
  examples: ["pause"],
  run: (context) => setPause(context, true, 'Paused, until "openclaw-mac resume".', "Already paused."),
});

export const resume = command({
  description: "Lift a pause",
  examples: ["resume"],
  ownerOnly: true,
  run: (context) => setPause(context, false, "Resumed.", "Not paused."),
});
