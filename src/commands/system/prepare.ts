import * as z from "zod/mini";
import { callerPolicySchema } from "../../exec/outcome.ts";
import { type Command, command } from "../command.ts";
import { answerOf, commonFields, invalidRunRecord, type Runner, readNodeRequest } from "./runner.ts";

export const prepare = (runner: Runner): Command =>
  command({
    name: "system.run.prepare",
    effect: "runs",
    schema: z.extend(callerPolicySchema, commonFields),
    refusalRecord: invalidRunRecord,
    async run(params, { signal }) {
      readNodeRequest(params);
      return answerOf(runner, { kind: "prepare", params }, signal);
    },
  });
