import type { Contender } from "../../lab.ts";
import { concurrently, interleave, type Measure, TRUE } from "../../measure.ts";
import { cpuMs, HAS_PROC, sum, tree } from "../../proc.ts";

const RUNS = 100;

/** Where a run's time goes. The Gateway's part bounds every ratio that is measured through it. */
const cpu: Measure = async (lab) => {
  if (!HAS_PROC) return [];
  const contenders = await lab.contenders("real");
  const perRun = (pidsOf: (contender: Contender) => number[]) =>
    interleave(contenders, 1, async (contender) => {
      const pids = pidsOf(contender);
      const before = sum(pids, cpuMs);
      await concurrently(() => contender.run(TRUE), RUNS, 1);
      return (sum(pids, cpuMs) - before) / RUNS;
    });
  const nodes = tree(contenders.flatMap(({ pids }) => pids));
  const others = tree([process.pid]).filter((pid) => !nodes.includes(pid));
  return [
    { title: "CPU time of a run: node", unit: "ms", samples: await perRun(({ pids }) => tree(pids)) },
    { title: "CPU time of a run: Gateway and operator", unit: "ms", samples: await perRun(() => others) },
  ];
};

export default cpu;
