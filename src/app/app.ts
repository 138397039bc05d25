import { once } from "node:events";
import { log } from "../base/log.ts";
import { Executor } from "../exec/executor.ts";
import { Judge } from "../exec/judge.ts";
import type { State } from "../state/state.ts";
import { ExecServer } from "./exec-server.ts";
import { PromptQueue } from "./prompt-queue.ts";
import { TerminalPrompter } from "./terminal-prompter.ts";

export interface AppOptions {
  /** No windows. */
  headless: boolean;
  /** Never starts a Gateway. */
  attachOnly: boolean;
}

/** Runs the app until `stop` aborts. Throws "lease_held" when another copy serves this profile. */
export async function runApp(state: State, _options: AppOptions, stop: AbortSignal): Promise<void> {
  const prompts = new PromptQueue([new TerminalPrompter()], () => state.settings.current()["approvals.timeoutSeconds"]);
  const executor = new Executor(new Judge(state), { ask: prompts.ask });
  const execSocket = await new ExecServer(state.approvals, executor, prompts.ask).listen();
  log.info("Ready.");
  if (!stop.aborted) await once(stop, "abort");
  log.info("Stopping.");
  await execSocket.stop();
}
