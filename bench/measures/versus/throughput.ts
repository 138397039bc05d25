import type { Contender } from "../../lab.ts";
import { concurrently, interleave, type Measure, TRUE } from "../../measure.ts";

const IN_FLIGHT = 16;
const RUNS = 96;

async function runsPerSecond(contender: Contender): Promise<number> {
  const started = performance.now();
  await concurrently(() => contender.run(TRUE), RUNS, IN_FLIGHT);
  return RUNS / ((performance.now() - started) / 1000);
}

const throughput: Measure = async (lab) => {
  const contenders = await lab.contenders("real");
  await interleave(contenders, 1, runsPerSecond);
  const samples = await interleave(contenders, 5, runsPerSecond);
  return [{ title: `Runs a second, ${IN_FLIGHT} in flight, real Gateway`, unit: "runs/s", goal: 2.3, samples }];
};

export default throughput;
