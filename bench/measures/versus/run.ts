import { latency, type Measure, TRUE } from "../../measure.ts";

const run: Measure = async (lab) => {
  const samples = await latency(await lab.contenders("real"), (contender) => contender.run(TRUE));
  return [{ title: "`system.run` median, real Gateway", unit: "ms", goal: 2.8, samples }];
};

export default run;
