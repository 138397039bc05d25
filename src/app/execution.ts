import { escapeForDisplay } from "../base/display.ts";
import { messageOf } from "../base/failure.ts";
import { log } from "../base/log.ts";
import type { Desktop } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import type { Abilities } from "../exec/authorizer.ts";
import { Executor } from "../exec/executor.ts";
import { Judge } from "../exec/judge.ts";
import type { AskOwner } from "../exec/prompt.ts";
import { Pause } from "../state/pause.ts";
import type { State } from "../state/state.ts";
import { Jobs } from "./jobs/jobs.ts";
import { AnsweredHere } from "./prompts/answered-here.ts";
import { DialogPrompter } from "./prompts/dialog-prompter.ts";
import { PromptQueue } from "./prompts/prompt-queue.ts";
import { syntheticInput } from "./prompts/synthetic-input.ts";
import { TerminalPrompter } from "./prompts/terminal-prompter.ts";

const NOTICE_MS = 10_000;

/** The app's one way to run a command, with all that the owner sees and controls of it. */
export interface Execution {
  judge: Judge;
  executor: Executor;
  ask: AskOwner;
  prompts: PromptQueue;
  answered: AnsweredHere;
  jobs: Jobs;
  pause: Pause;
}

export function setUpExecution(state: State, desktop: Desktop | undefined, inputQueue: InputQueue): Execution {
  const prompters = [new TerminalPrompter(), ...(desktop?.dialogs ? [new DialogPrompter(desktop.dialogs)] : [])];
  const prompts = new PromptQueue(prompters, syntheticInput(inputQueue, state), state, desktop?.authenticate);
  const [judge, answered, jobs, pause] = [new Judge(state), new AnsweredHere(), new Jobs(), new Pause(state)];
  const ask: AskOwner = async (prompt, request) => pause.track(prompts.ask(prompt, pause.guard(request)));
  const abilities: Abilities = {
    ask,
    canAsk: () => prompts.canAsk(),
    notify(title, body) {
      const notice = { title, body: escapeForDisplay(body), priority: "active" } as const;
      desktop?.notifications
        ?.notify(notice, AbortSignal.timeout(NOTICE_MS))
        .catch((error: unknown) => log.debug(messageOf(error)));
    },
    redeemAnswer: (run) => answered.redeem(run),
    canRecordScreen: async () =>
      state.settings.current()["screen.enabled"] && (await desktop?.permissions.check())?.screenRecording === true,
    unlessPaused: pause.guard,
  };
  const executor = new Executor(judge, abilities, jobs.watch);
  const run = executor.run.bind(executor);
  executor.run = (request, caller) => pause.track(run(request, caller));
  return { judge, executor, ask, prompts, answered, jobs, pause };
}
