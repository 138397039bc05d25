const SEED = Number(process.env.FUZZ_SEED ?? 7);
const SECONDS = Number(process.env.FUZZ_SECONDS ?? 0);

/** The parameters for `fc.assert`: one fixed round, or under `bun run fuzz` a new seed each round until the time is up. */
export function* rounds(numRuns: number) {
  const end = performance.now() + SECONDS * 1000;
  let seed = SEED;
  do yield { seed: seed++, numRuns, includeErrorInReport: true };
  while (performance.now() < end);
}
