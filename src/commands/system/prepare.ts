import * as z from "zod/mini";
import type { Judge } from "../../exec/judge.ts";
import { callerPolicySchema } from "../../exec/outcome.ts";
import { type Command, command } from "../command.ts";
import { inSkillFolder } from "../hosted/skill-places.ts";
import { answerOf, commonFields, invalidRunRecord, type Runner, readNodeRequest, skillBinsFor } from "./runner.ts";

export const prepare = (runner: Runner, judge: Judge): Command =>
  command({
    name: "system.run.prepare",
    effect: "runs",
    schema: z.extend(callerPolicySchema, commonFields),
    refusalRecord: invalidRunRecord,
    async run(given, call) {
      const params = inSkillFolder(given, call.nodeId, judge.state);
      const request = readNodeRequest(params);
      // A policy that cannot be read is for the runner to refuse.
      const skillBins = await skillBinsFor(request, judge, call).catch(() => []);
      return answerOf(runner, { kind: "prepare", params: { ...params, skillBins } }, call.signal);
    },
  });
