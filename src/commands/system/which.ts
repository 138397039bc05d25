import * as z from "zod/mini";
import { isRecord } from "../../base/schema.ts";
import { type Command, command } from "../command.ts";
import { invalid } from "../failure.ts";
import { answerOf, type Runner } from "./runner.ts";

export const which = (runner: Runner): Command =>
  command({
    name: "system.which",
    effect: "reads-setup",
    schema: z.unknown(),
    async run(params, { signal }) {
      if (!isRecord(params)) throw invalid("paramsJSON required", "bad_params");
      const names = z.array(z.coerce.string()).safeParse(params.bins).data;
      if (!names) throw invalid("bins required", "bad_params");
      return answerOf(runner, { kind: "which", names }, signal);
    },
  });
