import { latency, type Measure, TRUE } from "../../measure.ts";

const instant: Measure = async (lab) => {
  const samples = await latency(await lab.contenders("instant"), (contender) => contender.run(TRUE));
  return [{ title: "`system.run` median, instant Gateway", unit: "ms", goal: 10, samples }];
};

export default instant;
