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
  /** The same for the app alone, where that differs. */
  goalAlone?: number;
  /** What ours must stay under in every round, or the benchmark fails. */
  limit?: number;
}

/** Ours beside something other than upstream's node host. Less is better. */
export interface Comparison {
  title: string;
  unit: "ms" | "MB" | "%" | "files" | "writes" | "processes";
  /** One value a round. */
  ours: number[];
  baseline?: { name: string; values: number[] };
  /** The goal: a multiple of the baseline, or without one a value. */
  atMost: number;
}

export type Measure = (lab: Lab) => Promise<(Row | Comparison)[]>;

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

export async function medianMs(call: () => unknown, calls: number): Promise<number> {
  const times: number[] = [];
  while (times.length < calls) {
    const started = performance.now();
    await call();
    times.push(performance.now() - started);
  }
  return median(times);
}

/** Makes `calls` calls, `inFlight` at a time. */
export async function concurrently(call: () => Promise<unknown>, calls: number, inFlight: number): Promise<void> {
  let left = calls;
  const caller = async (): Promise<void> => {
    while (left-- > 0) await call();
  };
  await Promise.all(Array.from({ length: inFlight }, caller));
}

/** Each round's median time of two calls, which take turns, after a round that only warms up. */
export async function sideBySide(
  ours: () => unknown,
  name: string,
  baseline: () => unknown,
  { rounds = 5, calls = 20 } = {},
): Promise<Pick<Comparison, "unit" | "ours" | "baseline">> {
  const [mine, theirs]: [number[], number[]] = [[], []];
  for (let round = 0; round <= rounds; round++) {
    mine.push(await medianMs(ours, calls));
    theirs.push(await medianMs(baseline, calls));
  }
  return { unit: "ms", ours: mine.slice(1), baseline: { name, values: theirs.slice(1) } };
}

/** Each round's median time of `call`, made one at a time, after a round that only warms up. */
export async function latency(
  contenders: readonly Contender[],
  call: (contender: Contender) => Promise<unknown>,
  { rounds = 5, calls = 30 } = {},
): Promise<Samples> {
  const sample = (contender: Contender): Promise<number> => medianMs(() => call(contender), calls);
  await interleave(contenders, 1, sample);
  return interleave(contenders, rounds, sample);
}
