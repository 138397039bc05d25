import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { runInApp } from "../../api/exec-client.ts";
import { codeOf, messageOf } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import type { Executor } from "../../exec/executor.ts";
import type { Judge } from "../../exec/judge.ts";
import { outcomeOf } from "../../exec/outcome.ts";
import type { State } from "../../state/state.ts";
import type { NodeCommand } from "../command.ts";
import { approvalsCommands, badParams } from "./approvals.ts";
import { APP_UNREACHABLE, type Runner, runCommands } from "./run.ts";

/** Upstream gives the first phrase for all of these, although only the first promises that nothing ran. */
const FORWARDING_FAILURES: Record<string, string> = {
  unreachable: APP_UNREACHABLE,
  path_too_long: APP_UNREACHABLE,
  reply_lost: "the app's reply was lost",
  reply_too_large: "the app's reply was lost",
  deadline_passed: "the deadline passed without a reply from the app",
};

export function inProcess(executor: Executor): Runner {
  return (_fields, request, caller) => outcomeOf(() => executor.run(request, caller));
}

export function forwardingToApp({ approvals, settings }: State): Runner {
  return async (fields, _request, { signal }) => {
    const socket = await approvals.socket(signal);
    try {
      return await runInApp(fields, { socket, promptSeconds: settings.current()["approvals.timeoutSeconds"], signal });
    } catch (error) {
      const phrase = FORWARDING_FAILURES[codeOf(error) ?? ""];
      if (!phrase) throw error;
      const message = `COMPANION_APP_UNAVAILABLE: ${phrase}\n${messageOf(error)}`;
      return { ok: false, error: { code: "UNAVAILABLE", reason: "companion-unavailable", message } };
    }
  };
}

function whichCommand(judge: Judge): NodeCommand {
  return {
    name: "system.which",
    capability: "system",
    async run(params) {
      if (!isRecord(params)) throw badParams("paramsJSON required");
      const names = z.array(z.coerce.string()).safeParse(params.bins).data;
      if (!names) throw badParams("bins required");
      const PATH = judge.searchPath();
      // The file that would run. Where there is none, upstream names any file of that name.
      const locate = (name: string): string | undefined =>
        Bun.which(name, { PATH }) ??
        PATH.split(":")
          .map((dir) => join(dir, name))
          .find(existsSync);
      const found = names
        .map((name) => name.trim())
        .filter((name) => /^[^/\\\0]+$/.test(name))
        .map((name) => [name, locate(name)]);
      return { bins: Object.fromEntries(found) };
    },
  };
}

/** The `system.*` commands that need no desktop. */
export function systemCommands(judge: Judge, runner: Runner, hasOwner = true): NodeCommand[] {
  return [...runCommands(judge, runner, hasOwner), whichCommand(judge), ...approvalsCommands(judge.state)];
}
