import { interleave, type Measure } from "../../measure.ts";

const start: Measure = async (lab) => {
  const samples = await interleave(await lab.contenders("real"), 3, (contender) => contender.restart());
  return [{ title: "Start to connected", unit: "ms", goal: 100, samples }];
};

export default start;
