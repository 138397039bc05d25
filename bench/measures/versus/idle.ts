import { interleave, type Measure, TRUE } from "../../measure.ts";
import { HAS_PROC, megabytes, sum, tree } from "../../proc.ts";

export const REST_MS = 15_000;

const idle: Measure = async (lab) => {
  if (!HAS_PROC) return [];
  const contenders = await lab.contenders("real");
  // The first command loads the code that runs commands, and starts our watchdog.
  for (const contender of contenders) await contender.run(TRUE);
  await Bun.sleep(REST_MS);
  const total = (field: "Rss" | "Pss") =>
    interleave(contenders, 1, ({ pids }) => sum(tree(pids), (pid) => megabytes(pid, field)));
  return [
    { title: "Idle memory, all processes, RSS", unit: "MB", goal: 8, goalAlone: 14, samples: await total("Rss") },
    { title: "Idle memory, all processes, PSS", unit: "MB", samples: await total("Pss") },
  ];
};

export default idle;
