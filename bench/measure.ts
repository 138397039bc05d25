import type { Side } from "./contenders.ts";
import type { Contender, Lab } from "./lab.ts";

/** One value a round for each side that takes part. */
export type Samples = Partial<Record<Side, number[]>>;

export interface Row {
  title: string;
  /** More is better for "runs/s", less for the others. */
  unit: "ms" | "MB" | "runs/s";
  samples: Samples;
  /** How many times better than upstream we mean to be. Noise can miss it, so it is only shown. */
  goal?: number;
  /** What ours must stay under in every round, or the benchmark fails. */
  limit?: number;
}

export type Measure = (lab: Lab) => Promise<Row[]>;

export const TRUE = [process.platform === "darwin" ? "/usr/bin/true" : "/bin/true"];

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Gives each side a turn in every round, with another going first, so that a busy spell falls on all alike. */
export async function interleave(
  contenders: readonly Contender[],
  rounds: number,
  sample: (contender: Contender) => number | Promise<number>,
): Promise<Samples> {
  const samples: Samples = {};
  for (let round = 0; round < rounds; round++) {
    const first = round % contenders.length;
    for (const contender of [...contenders.slice(first), ...contenders.slice(0, first)]) {
      samples[contender.side] = [...(samples[contender.side] ?? []), await sample(contender)];
    }
  }
  return samples;
}

/** Each round's median time of `call`, made one at a time, after a round that only warms up. */
export async function latency(
  contenders: readonly Contender[],
  call: (contender: Contender) => Promise<unknown>,
  { rounds = 5, calls = 30 } = {},
): Promise<Samples> {
  const medianMs = async (contender: Contender): Promise<number> => {
    const times: number[] = [];
    while (times.length < calls) {
      const started = performance.now();
      await call(contender);
      times.push(performance.now() - started);
    }
    return median(times);
  };
  await interleave(contenders, 1, medianMs);
  return interleave(contenders, rounds, medianMs);
}
