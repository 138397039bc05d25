import type { Executor } from "../../exec/executor.ts";
import type { Judge } from "../../exec/judge.ts";
import { outcomeOf } from "../../exec/outcome.ts";
import type { Command } from "../command.ts";
import { approvalsGet, approvalsSet } from "./approvals.ts";
import { prepare } from "./prepare.ts";
import { run } from "./run.ts";
import type { Runner } from "./runner.ts";
import { which } from "./which.ts";

export const inProcess = (executor: Executor): Runner => ({
  run: (_fields, request, caller) => outcomeOf(() => executor.run(request, caller)),
  answer: (query, signal) => outcomeOf(() => executor.answer(query, signal)),
});

/** The commands that need no desktop. */
export function systemCommands(judge: Judge, runner: Runner): Command[] {
  return [
    run(runner, judge),
    prepare(runner, judge),
    which(runner),
    approvalsGet(judge.state),
    approvalsSet(judge.state),
  ];
}
