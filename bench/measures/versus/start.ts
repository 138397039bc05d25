import { interleave, type Measure } from "../../measure.ts";

const start: Measure = async (lab) => {
  const samples = await interleave(await lab.contenders("real"), 4, (contender) => contender.restart());
  return [{ title: "Start to connected", unit: "ms", goal: 200, samples }];
};

export default start;
